//! Whether two globs can name one path.

/// More alternatives than this in one glob are not compared.
const MOST_ALTERNATIVES: usize = 64;

pub fn can_meet(a: &str, b: &str) -> bool {
    // Most pairs differ in their first plain letters.
    let plain = |(a, b): &(u8, u8)| !b"*?{/".contains(a) && !b"*?{/".contains(b) || a == b && *a == b'/';
    if a.bytes().zip(b.bytes()).take_while(plain).any(|(a, b)| a != b) {
        return false;
    }
    let (all_a, all_b) = (alternatives(a), alternatives(b));
    all_a.iter().any(|a| all_b.iter().any(|b| paths_meet(a, b)))
}

fn alternatives(glob: &str) -> Vec<String> {
    let (mut open, mut done) = (vec![glob.to_owned()], vec![]);
    while let Some(glob) = open.pop().filter(|_| done.len() < MOST_ALTERNATIVES) {
        let braces = glob.split_once('}').and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail)));
        match braces {
            Some(((head, inside), tail)) => {
                open.extend(inside.split(',').take(MOST_ALTERNATIVES).map(|choice| format!("{head}{choice}{tail}")));
            }
            None => done.push(glob),
        }
    }
    done
}

fn paths_meet(a: &str, b: &str) -> bool {
    let (a, b): (Vec<_>, Vec<_>) = (a.split('/').collect(), b.split('/').collect());
    sequences_meet(&a, &b, "**", |a, b| {
        let (a, b): (Vec<_>, Vec<_>) = (a.chars().collect(), b.chars().collect());
        sequences_meet(&a, &b, '*', |a, b| a == b || a == '?' || b == '?')
    })
}

/// Whether some sequence fits both patterns, in which `star` stands for any run of items.
fn sequences_meet<T: Copy + PartialEq>(a: &[T], b: &[T], star: T, fit: impl Fn(T, T) -> bool) -> bool {
    // `row[j]`: whether what is read of `a` meets the first `j` items of `b`.
    let mut row = vec![true];
    for (j, &item) in b.iter().enumerate() {
        row.push(row[j] && item == star);
    }
    for &x in a {
        let mut next = vec![row[0] && x == star];
        for (j, &y) in b.iter().enumerate() {
            next.push(if x == star || y == star { next[j] || row[j + 1] } else { row[j] && fit(x, y) });
        }
        row = next;
    }
    row[b.len()]
}

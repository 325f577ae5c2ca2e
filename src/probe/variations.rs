//! The inputs beside a tested one. Each differs from it in one place, and keeps its type.

use std::collections::{BTreeSet, HashSet};

use super::value::{Arguments, Value};

pub const VERY_LARGE: &str = "1000000000000000000";
const SEPARATORS: [char; 6] = [',', '/', '.', '-', ':', '='];
const DEEPEST: usize = 3;
const MOST_ITEMS: usize = 3;
const MOST_BORROWED: usize = 6;

/// The literals and names in the changed lines, near which mistakes are likeliest.
#[derive(Debug, Default)]
pub struct Hints {
    pub numbers: BTreeSet<i128>,
    pub texts: BTreeSet<String>,
    pub names: BTreeSet<String>,
}

#[derive(Debug, Clone)]
pub struct Varied<T> {
    pub value: T,
    /// What was changed and how. The same change in many calls mostly shows the same.
    pub label: String,
    /// The likeliest to show something have 1.
    pub cost: usize,
}

impl<T> Varied<T> {
    fn new(label: impl Into<String>, cost: usize, value: T) -> Self {
        Self { value, label: label.into(), cost }
    }

    fn within<U>(self, place: &str, extra_cost: usize, whole: impl FnOnce(T) -> U) -> Varied<U> {
        Varied::new(format!("{place}/{}", self.label), self.cost + extra_cost, whole(self.value))
    }
}

/// `peers` are the other tested calls of the same function. `has_optional_arguments` is a matter of the language.
pub fn of_call(
    tested: &Arguments,
    peers: &[&Arguments],
    hints: &Hints,
    has_optional_arguments: bool,
) -> Vec<Varied<Arguments>> {
    let mut all = vec![];
    for (at, value) in tested.positional.iter().enumerate() {
        let peers: Vec<_> = peers.iter().filter_map(|peer| peer.positional.get(at)).collect();
        let whole = |new| Arguments { positional: with(&tested.positional, at, new), named: tested.named.clone() };
        all.extend(of_value(value, &peers, hints, 0).into_iter().map(|it| it.within(&at.to_string(), 0, whole)));
    }
    let peers_named: Vec<_> = peers.iter().map(|peer| &peer.named[..]).collect();
    for it in of_entries(&tested.named, &peers_named, String::as_str, hints, 0) {
        all.push(it.within("", 0, |named| Arguments { positional: tested.positional.clone(), named }));
    }
    let count = tested.positional.len();
    let positional = |label, positional| Varied::new(label, 2, Arguments { positional, named: tested.named.clone() });
    if has_optional_arguments && count > 0 && peers.iter().any(|peer| peer.positional.len() == count - 1) {
        all.push(positional("left out", tested.positional[..count - 1].to_vec()));
    }
    let further = peers.iter().filter_map(|peer| peer.positional.get(count)).filter(|_| has_optional_arguments);
    for (at, value) in borrowable(further).into_iter().enumerate().take(2) {
        let one_more = [&tested.positional[..], std::slice::from_ref(value)].concat();
        all.push(positional(["borrowed", "borrowed another"][at], one_more));
    }
    all.retain(|it| it.value != *tested);
    all
}

fn with<T: Clone>(items: &[T], at: usize, new: T) -> Vec<T> {
    let mut items = items.to_vec();
    items[at] = new;
    items
}

fn without<T: Clone>(items: &[T], at: usize) -> Vec<T> {
    [&items[..at], &items[at + 1..]].concat()
}

/// Those come first that hold a kind of value that no earlier one holds.
fn borrowable<'a>(values: impl Iterator<Item = &'a Value>) -> Vec<&'a Value> {
    let (mut seen, mut kinds) = (HashSet::new(), BTreeSet::new());
    let distinct = values.filter(|value| value.is_plain() && seen.insert(*value));
    let (novel, others): (Vec<_>, Vec<_>) = distinct.partition(|value| value.adds_a_kind_to(&mut kinds));
    novel.into_iter().chain(others).take(MOST_BORROWED).collect()
}

fn of_value(value: &Value, peers: &[&Value], hints: &Hints, depth: usize) -> Vec<Varied<Value>> {
    let wrap = |all: Vec<Varied<String>>, kind: fn(String) -> Value| -> Vec<_> {
        all.into_iter().map(|it| Varied::new(it.label, it.cost, kind(it.value))).collect()
    };
    let mut all = match value {
        Value::Null | Value::Other(_) => return vec![],
        _ if depth > DEEPEST => return vec![],
        Value::Bool(it) => return vec![Varied::new("the other", 1, Value::Bool(!it))],
        Value::Int(digits) => wrap(of_number(digits, hints), Value::Int),
        Value::Float(digits) => wrap(of_number(digits, hints), Value::Float),
        Value::Text(text) => wrap(of_text(text, hints), Value::Text),
        Value::Bytes(text) => {
            wrap(of_text(text, hints).into_iter().filter(|it| it.value.is_ascii()).collect(), Value::Bytes)
        }
        Value::List(items) => of_items(items, hints, depth, Value::List),
        Value::Tuple(items) => of_items(items, hints, depth, Value::Tuple),
        Value::Map(entries) => {
            let peers = peers.iter().filter_map(|peer| if let Value::Map(it) = peer { Some(&it[..]) } else { None });
            let name: fn(&Value) -> &str = |key| if let Value::Text(name) = key { name } else { "" };
            let varied = of_entries(entries, &peers.collect::<Vec<_>>(), name, hints, depth + 1);
            let varied = varied.into_iter().map(|it| it.within("", 0, Value::Map));
            varied.chain([Varied::new("empty", 1, Value::Map(vec![]))]).collect()
        }
    };
    let others = borrowable(peers.iter().copied().filter(|peer| *peer != value && peer.has_the_type_of(value)));
    all.extend(others.into_iter().enumerate().map(|(at, it)| Varied::new(format!("borrowed {at}"), 3, it.clone())));
    all
}

fn of_number(digits: &str, hints: &Hints) -> Vec<Varied<String>> {
    let mut all = vec![
        Varied::new("zero", 1, "0".into()),
        Varied::new("negative", 1, "-1".into()),
        Varied::new("very large", 1, VERY_LARGE.into()),
        Varied::new("one", 2, "1".into()),
    ];
    let neighbours = |number: i128| [-1, 0, 1].map(|step| number.saturating_add(step));
    for near in hints.numbers.iter().flat_map(|number| neighbours(*number)) {
        all.push(Varied::new(format!("near {near}"), 2, near.to_string()));
    }
    for (step, next) in digits.parse().into_iter().flat_map(neighbours).enumerate() {
        all.push(Varied::new(format!("step {step}"), 3, next.to_string()));
    }
    all
}

fn of_text(text: &str, hints: &Hints) -> Vec<Varied<String>> {
    let other_case = if text.contains(char::is_lowercase) { text.to_uppercase() } else { text.to_lowercase() };
    let mut all = vec![
        Varied::new("empty", 1, String::new()),
        Varied::new("one character", 2, text.chars().take(1).collect()),
        Varied::new("blank", 2, " ".into()),
        Varied::new("spaces around", 2, format!(" {text} ")),
        Varied::new("line breaks around", 2, format!("\n{text}\n")),
        Varied::new("other case", 2, other_case),
        Varied::new("a number", 2, "1".into()),
        Varied::new("a keyword", 3, "true".into()),
        Varied::new("not ASCII", 3, format!("é{text}")),
        Varied::new("coloured", 3, format!("\x1b[1m{text}\x1b[0m")),
    ];
    // Text such as a path or a version is a list in disguise.
    for separator in SEPARATORS.into_iter().filter(|it| text.trim_start_matches(*it).contains(*it)).take(2) {
        let Some((start, last)) = text.rsplit_once(separator) else { continue };
        let mut parts = text.split(separator);
        let first = parts.next().unwrap_or_default();
        let without_words = parts.map(|part| part.trim_start_matches(char::is_alphanumeric));
        all.push(Varied::new(
            format!("one part by {separator}"),
            2,
            [first].into_iter().chain(without_words).collect(),
        ));
        all.push(Varied::new(format!("a part less by {separator}"), 2, start.into()));
        all.push(Varied::new(format!("a zero by {separator}"), 2, format!("{start}{separator}0{separator}{last}")));
    }
    all.extend(hints.texts.iter().map(|hint| Varied::new(format!("like {hint}"), 3, hint.clone())));
    all
}

fn of_items(items: &[Value], hints: &Hints, depth: usize, kind: fn(Vec<Value>) -> Value) -> Vec<Varied<Value>> {
    let Some(first) = items.first() else { return vec![] };
    let mut all = vec![
        Varied::new("empty", 1, kind(vec![])),
        Varied::new("one element", 1, kind(vec![first.clone()])),
        Varied::new("reversed", 2, kind(items.iter().rev().cloned().collect())),
        Varied::new("one element twice", 3, kind([std::slice::from_ref(first), items].concat())),
        Varied::new("every text a number", 2, kind(items.iter().map(with_numbers_for_texts).collect())),
    ];
    for (at, item) in items.iter().enumerate().take(MOST_ITEMS) {
        let varied = of_value(item, &[], hints, depth + 1).into_iter();
        all.extend(varied.map(|it| it.within(&at.to_string(), 1 + at, |new| kind(with(items, at, new)))));
    }
    all
}

/// Code may go by what all the items of a list or a column look like.
fn with_numbers_for_texts(value: &Value) -> Value {
    match value {
        Value::Text(_) => Value::Text("1".into()),
        Value::List(items) => Value::List(items.iter().map(with_numbers_for_texts).collect()),
        Value::Tuple(items) => Value::Tuple(items.iter().map(with_numbers_for_texts).collect()),
        other => other.clone(),
    }
}

/// For named arguments and for the entries of a map, which often are options too.
fn of_entries<K: Clone + PartialEq>(
    entries: &[(K, Value)],
    peers: &[&[(K, Value)]],
    name_of: fn(&K) -> &str,
    hints: &Hints,
    depth: usize,
) -> Vec<Varied<Vec<(K, Value)>>> {
    let of_peers = |key: &K| -> Vec<&Value> {
        peers.iter().copied().flatten().filter(|(other, _)| other == key).map(|(_, value)| value).collect()
    };
    let extra_cost = |key: &K| usize::from(!hints.names.contains(name_of(key)));
    let mut all = vec![];
    for (at, (key, value)) in entries.iter().enumerate().take(MOST_ITEMS * 3) {
        all.push(Varied::new(format!("{} left out", name_of(key)), 1, without(entries, at)));
        let varied = of_value(value, &of_peers(key), hints, depth).into_iter();
        all.extend(
            varied.map(|it| it.within(name_of(key), extra_cost(key), |new| with(entries, at, (key.clone(), new)))),
        );
    }
    let mut known: Vec<_> = entries.iter().map(|(key, _)| key).collect();
    for (key, _) in peers.iter().copied().flatten() {
        if known.contains(&key) {
            continue;
        }
        known.push(key);
        for (at, value) in borrowable(of_peers(key).into_iter()).into_iter().enumerate().take(2) {
            let one_more = [entries, &[(key.clone(), value.clone())]].concat();
            all.push(Varied::new(format!("{} borrowed {at}", name_of(key)), 1 + at + 3 * extra_cost(key), one_more));
        }
    }
    all
}

/// The inputs that are a step simpler than this one, the simplest first.
pub fn simpler(input: &Arguments) -> Vec<Arguments> {
    let mut all = vec![];
    for (at, value) in input.positional.iter().enumerate() {
        let whole = |new| Arguments { positional: with(&input.positional, at, new), named: input.named.clone() };
        all.extend(simpler_values(value).into_iter().map(whole));
    }
    all.extend(simpler_entries(&input.named).into_iter().map(|named| Arguments { named, ..input.clone() }));
    all.sort_by_key(Arguments::size);
    all
}

fn simpler_values(value: &Value) -> Vec<Value> {
    let of_items = |items: &[Value], kind: fn(Vec<Value>) -> Value| {
        let parts = halves(items).into_iter();
        let inner = items.iter().enumerate().take(MOST_ITEMS);
        let inner = inner.flat_map(|(at, item)| simpler_values(item).into_iter().map(move |new| with(items, at, new)));
        parts.chain(inner).map(kind).collect()
    };
    match value {
        Value::List(items) => of_items(items, Value::List),
        Value::Tuple(items) => of_items(items, Value::Tuple),
        Value::Map(entries) => simpler_entries(entries).into_iter().map(Value::Map).collect(),
        // Half a word says less than the word.
        Value::Text(text) if text.len() > 30 => halves(&text.chars().collect::<Vec<_>>())
            .into_iter()
            .map(|it| Value::Text(it.into_iter().collect()))
            .collect(),
        _ => vec![],
    }
}

fn simpler_entries<K: Clone>(entries: &[(K, Value)]) -> Vec<Vec<(K, Value)>> {
    let mut all = vec![];
    for (at, (key, value)) in entries.iter().enumerate() {
        all.push(without(entries, at));
        all.extend(simpler_values(value).into_iter().map(|new| with(entries, at, (key.clone(), new))));
    }
    all
}

fn halves<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let (first, second) = items.split_at(items.len() / 2);
    if first.is_empty() { vec![] } else { vec![first.to_vec(), second.to_vec()] }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(number: i64) -> Value {
        Value::Int(number.to_string())
    }

    fn call(positional: &[Value], named: &[(&str, Value)]) -> Arguments {
        let named = named.iter().map(|(name, value)| (name.to_string(), value.clone())).collect();
        Arguments { positional: positional.to_vec(), named }
    }

    fn varied(tested: &Arguments, peers: &[&Arguments], hints: &Hints) -> Vec<Arguments> {
        of_call(tested, peers, hints, true).into_iter().map(|it| it.value).collect()
    }

    #[test]
    fn a_value_keeps_its_type_and_meets_the_constants_of_the_change() {
        let hints = Hints { numbers: [50].into(), ..Hints::default() };
        let all = varied(&call(&[int(7)], &[]), &[&call(&[Value::Text("7".into())], &[])], &hints);
        assert!(all.iter().all(|it| matches!(it.positional[..], [Value::Int(_)])));
        for wanted in [0, -1, 49, 50, 51, 8] {
            assert!(all.contains(&call(&[int(wanted)], &[])), "{wanted}");
        }
        assert!(!all.contains(&call(&[int(7)], &[])));
    }

    #[test]
    fn an_option_is_left_out_or_borrowed_but_an_object_is_not() {
        let tested = call(&[Value::Other(0)], &[("strict", Value::Bool(true))]);
        let peer = call(&[Value::Other(0)], &[("width", int(3)), ("file", Value::Other(1))]);
        let all = varied(&tested, &[&peer], &Hints::default());
        let with_named = |named: &[(&str, Value)]| call(&[Value::Other(0)], named);
        let expected = [
            with_named(&[]),
            with_named(&[("strict", Value::Bool(false))]),
            with_named(&[("strict", Value::Bool(true)), ("width", int(3))]),
        ];
        assert_eq!(all, expected);
    }

    #[test]
    fn each_simpler_input_is_smaller() {
        let input = call(&[Value::List(vec![int(1), Value::List(vec![int(2), int(3)])])], &[("width", int(3))]);
        let all = simpler(&input);
        assert_eq!(all[0], call(&[Value::List(vec![int(1)])], &[("width", int(3))]));
        assert!(all.len() == 5 && all.iter().all(|it| it.size() < input.size()));
    }
}

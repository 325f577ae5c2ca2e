use super::*;

/// For each line with a state: its number, and its mutations or else why it has none.
fn planned(path: &str, text: &str) -> String {
    let path = RepoPath::from(path);
    let (language, changed) = (crate::source::lang::of(&path).unwrap(), (1..=text.lines().count()).collect());
    let (file, lines) = plan(&path, language, text, &changed, "", 1).unwrap();
    let switched = file.with_switches(|_| true, |site| site.original);
    assert_eq!(switched, text, "sites overlap");
    let describe = |id: &MutantId| {
        let mutant = file.mutants.iter().find(|mutant| mutant.id == *id).unwrap();
        let mutated = [&text[..mutant.site.start], &mutant.code(text), &text[mutant.site.end..]].concat();
        let is_valid = !file.grammar.parse(&mutated).unwrap().root_node().has_error();
        assert!(is_valid || mutant.kind == SiteKind::Statement, "{mutated}");
        format!("\n      {}", mutant.as_survivor(text).description.trim_start_matches("all tests still pass "))
    };
    let show = |(number, code): (usize, &str)| match lines.iter().find(|line| line.number == number) {
        None => format!("   {code}\n"),
        Some(line) => {
            let mark = line.probe.map_or(' ', |probe| if matches!(probe, Probe::OnLine(_)) { 'p' } else { '^' });
            let tried = match (line.mutants.is_empty(), line.without_mutants) {
                (true, why) => format!("  <- {}", why.unwrap_or("opens a body")),
                (false, _) => line.mutants.iter().map(describe).collect(),
            };
            format!("{mark}> {code}{tried}\n")
        }
    };
    (1..).zip(text.lines()).map(show).collect()
}

#[test]
fn rust_is_mutated_where_a_switch_can_stand() {
    let plan = planned(
        "src/lib.rs",
        r#"use std::fmt;
const LIMIT: usize = 2 + 2;
#[derive(Debug)]
pub struct Cart {
    items: [u8; 4],
}
impl Cart {
    /// Adds.
    pub fn add(&mut self, name: &str, pair: (u32, u32)) -> Result<u32, Error> {
        let mut seen = Vec::with_capacity(16);
        log::debug!("adding {name}");
        if name.is_empty() || pair.0 > 0xff {
            return Err(Error::new("no name"));
        }
        for item in &self.items {
            seen.push(format!("item {item}: {}", pair.1 * 2));
            self.total += 1;
        }
        if let Some(first) = seen.first() {
            self.note(first)
        }
        let best = if pair.0 > pair.1 { pair.0 } else { pair.1 };
        let line = Line {
            best,
            text: name
                .trim()
                .replace(SEP, OTHER),
        };
        match line.kind() {
            Kind::Free if !self.open => Ok(best),
            Kind::Paid(3) => {
                Ok(vec![1, -best].len())
            }
            _ => unreachable!(),
        }
    }
}
pub fn is_free(total: u32) -> bool {
    total >= 100
}
#[cfg(test)]
mod tests {
    #[test]
    fn adds() { assert!(1 + 1 == 2); }
}
"#,
    );
    insta::assert_snapshot!(plan);
}

#[test]
fn python_is_mutated_outside_types_messages_and_logging() {
    let plan = planned(
        "shop.py",
        r#""""Shop."""
import logging
__all__ = ["quote"]
RATE = 0.5

@dataclass(frozen=True)
class Order(Base):
    name: str

    def quote(self, total: int, kind: Literal["a"] = "a") -> int:
        """Quotes."""
        if DEBUG:
            logger.info("total %s", total)
        if total is None or kind not in KINDS:
            raise ValueError(f"bad {total + 1}")
        elif total > self.most:
            self.most = total
        else:
            pass
        found = fetch(
            url,
            timeout=30,
        )
        try:
            for item in found:
                total -= item.price if item.paid else 0
        except KeyError:
            return
        while total:
            del self.items[0]
        return [item for item in found if item.name == "x" + kind]

if __name__ == "__main__":
    main()
"#,
    );
    insta::assert_snapshot!(plan);
}

#[test]
fn typescript_is_mutated_outside_types_keys_and_imports() {
    let plan = planned(
        "cart.tsx",
        r#""use client";
import { a } from "./a";
const fs = require("fs");
export interface Item {
  kind: "free" | "paid";
}
export const total = (items: Item[], base?: number) => {
  console.log("total");
  if (!items.length) return 0;
  const sum = items
    .filter((item) => item.kind === "paid")
    .reduce(add, base ?? 0);
  switch (sum) {
    case 1:
      count++;
      break;
    default:
      throw new Error("too much");
  }
  for (const item of items) seen.add(item);
  return {
    "sum": sum,
    items,
    view: <b className="x">{sum > 9 ? `${sum}!` : label}</b>,
  };
};
"#,
    );
    insta::assert_snapshot!(plan);
}

#[test]
fn go_is_mutated_by_its_declared_results() {
    let plan = planned(
        "shop.go",
        r#"package shop

import "fmt"

const Limit = 3

func Quote(total int, items []Item) (Price, int, error) {
	names := make([]string, 0, 8)
	if err := check(total); err != nil {
		return Price{}, 0, fmt.Errorf("bad: %w", err)
	} else {
		total++
	}
	defer file.Close()
	for _, item := range items {
		names = append(names, fmt.Sprintf("item %d", item.ID))
	}
	for total > 10 {
		total /= 2
	}
	switch total {
	case Limit:
		log.Printf("limit")
	}
	return priceOf(total), total + 1, nil
}
"#,
    );
    insta::assert_snapshot!(plan);
}

#[test]
fn only_the_changed_lines_are_planned() {
    let text = "def f(a):\n    b = a + 1\n    return b * 2\n";
    let lines_of = |changed: &[usize]| {
        let (file, lines) =
            plan(&"a.py".into(), &crate::source::lang::python::Python, text, &changed.iter().copied().collect(), "", 7)
                .unwrap();
        assert!(file.mutants.iter().all(|mutant| mutant.id >= 7));
        lines.iter().map(|line| (line.number, line.mutants.len(), line.without_mutants.is_some())).collect::<Vec<_>>()
    };
    assert_eq!(lines_of(&[2]), [(2, 2, true)]);
    assert_eq!(lines_of(&[1, 2]), [(1, 0, false), (2, 2, true)]);
}

#[test]
fn a_tuple_of_empty_values_is_not_emptied() {
    let is_emptied =
        |tuple: &str| planned("a.rs", &format!("fn f() {{\n    let both = {tuple};\n}}\n")).contains("default");
    assert!(!is_emptied("(HashMap::new(), vec![])"));
    assert!(is_emptied("(HashMap::new(), load())"));
}

#[test]
fn a_signature_has_a_state_only_for_a_default_that_is_new() {
    let states = |signature: &str| {
        let (text, python) = (format!("{signature}\n    return 1\n"), &crate::source::lang::python::Python);
        let (_, lines) = plan(&"a.py".into(), python, &text, &[1].into(), "def fee(total, rate=5):\n", 1).unwrap();
        (lines[0].needs_a_state(), lines[0].mutants.len())
    };
    assert_eq!(states("def fee(total: int | None, rate=5) -> int | None:"), (false, 0));
    assert_eq!(states("def fee(total, rate=50):"), (true, 1));
    assert_eq!(states("def fee(total, rate=5, to=None):"), (true, 0));
}

//! What headings and labels mean, in English and Chinese.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::document::SectionKind;
use super::markup::{any_word, find_word, is_one_of};
use super::model::ClauseKind;

/// The names of each section. One that ends in `*` also opens a longer title.
const SECTION_NAMES: [(SectionKind, &str); 7] = [
    (SectionKind::Intent, "intent*|意图*"),
    (SectionKind::Constraints, "constraints*|constraint*|technical constraints|约束*|技术约束"),
    (
        SectionKind::Decisions,
        "decisions*|decision*|key decisions|design decisions|technical decisions|已定决策*|决策*|设计决策|技术决策|关键决策",
    ),
    (SectionKind::Boundaries, "boundaries*|boundary*|change boundaries|scope and boundaries|边界*|修改边界|变更边界"),
    (
        SectionKind::Criteria,
        "acceptance criteria*|completion criteria*|acceptance criter*|completion criter*|completion conditions*|\
         completion condition|acceptance tests|acceptance scenarios|acceptance|success criteria|definition of done|\
         scenarios|验收标准*|完成条件*|验收条件*|完成标准*|验收场景|验收",
    ),
    (SectionKind::OutOfScope, OUT_OF_SCOPE),
    (
        SectionKind::Questions,
        "questions*|open questions*|open question|unresolved questions|问题|待澄清*|待决问题|待定问题|开放问题|未决问题|待确认*",
    ),
];
const OUT_OF_SCOPE: &str = "out of scope*|non goals*|non goal|nongoals|not in scope|排除范围*|非目标|范围外|不在范围*";
/// Titles that open like a section's and mean something else.
const LOOK_ALIKES: &str = "boundary case*|boundary condition*|boundary test*|boundary value*|intention*|边界情况|边界条件|\
                           边界场景|边界测试|边界值";

const ALLOWED: &str = "allowed|allow|allowed changes|allowed change|allowed paths|allowed files|allowed to change|\
                       allowed to modify|permitted|permitted changes|may change|may modify|can change|can modify|允许|\
                       允许修改|允许变更|允许改动|允许的变更|允许的修改|可修改|可以修改";
const FORBIDDEN: &str = "forbidden|forbid|forbidden changes|forbidden paths|forbidden files|disallowed|disallowed changes|\
                         not allowed|denied|deny|prohibited|off limits|frozen|protected|read only|do not touch|\
                         do not modify|do not change|do not edit|must not|must not change|must not modify|禁止|禁止做|\
                         禁止修改|禁止变更|禁止改动|不允许|不允许修改|不得修改|不可修改|不要修改";
const DENYING: &str = "forbid*|disallow*|not|never|no|don't|cannot|deny|denied|prohibit*|ban|banned|off limits|frozen|\
                       protected|read only|readonly|untouched|unchanged|exclu*|avoid|restricted|locked|blocked|禁|不|勿|\
                       只读|冻结|排除|保持";
const ALLOWING: &str = "allow*|permit*|may|can|in scope|editable|writable|to change|to modify|to create|new files|允许|可修改|\
                        可以|可改|新增|修改|改动";
const TOUCHING: &str = "modif*|change*|touch*|edit*|alter*|delet*|remov*|renam*|forbidden|frozen|改|动|变更|删除|碰";

static SECTIONS: LazyLock<TitleNames<SectionKind>> = LazyLock::new(|| TitleNames::new(&SECTION_NAMES));
static BOUNDARY_LABELS: LazyLock<TitleNames<ClauseKind>> = LazyLock::new(|| {
    TitleNames::new(&[
        (ClauseKind::Allowed, ALLOWED),
        (ClauseKind::Forbidden, FORBIDDEN),
        (ClauseKind::Symbol, "symbols|符号"),
        (ClauseKind::OutOfScope, OUT_OF_SCOPE),
    ])
});
static CONSTRAINT_LABELS: LazyLock<TitleNames<ClauseKind>> = LazyLock::new(|| {
    TitleNames::new(&[
        (ClauseKind::Must, "must|must do|required|必须|必须做"),
        (ClauseKind::MustNot, "must not|must not do|forbidden|prohibited|禁止|禁止做|不得"),
        (ClauseKind::Decision, "decided|已定"),
    ])
});

/// Lists of names, split once, since every heading of every contract is looked up in them.
struct TitleNames<K> {
    whole: HashMap<&'static str, K>,
    /// The names that also open a longer title.
    starts: Vec<(&'static str, K)>,
}

impl<K: Copy> TitleNames<K> {
    fn new(lists: &[(K, &'static str)]) -> Self {
        let mut names = Self { whole: HashMap::new(), starts: Vec::new() };
        for &(kind, list) in lists {
            for name in list.split('|') {
                names.whole.insert(name.trim_end_matches('*'), kind);
                if let Some(start) = name.strip_suffix('*') {
                    names.starts.push((start, kind));
                }
            }
        }
        names
    }

    fn named(&self, plain: &str) -> Option<K> {
        self.whole.get(core(plain)).copied()
    }

    fn opening(&self, plain: &str) -> Option<K> {
        self.starts.iter().find(|(start, _)| plain.starts_with(start)).map(|(_, kind)| *kind)
    }
}

/// A title in lower case, without its number, emphasis, emoji and colon.
fn plain(title: &str) -> String {
    let title = title.trim_start_matches(|c: char| !c.is_alphabetic());
    let title =
        title.split_once('、').filter(|(number, _)| number.chars().count() == 1).map_or(title, |(_, rest)| rest);
    let title = title.trim_end_matches(|c: char| !c.is_alphanumeric() && c != ')' && c != '）');
    let title = title.to_lowercase();
    if !title.contains(['-', '_', '\u{a0}', '&', '*']) {
        return title;
    }
    title.replace(['-', '_', '\u{a0}'], " ").replace('&', "and").replace('*', "")
}

/// The title without a remark or a translation after it.
fn core(plain: &str) -> &str {
    plain.split(['(', '（', '/', '|', '—']).next().unwrap_or(plain).trim()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleMatch {
    Whole,
    Start,
}

pub fn section(title: &str, fit: TitleMatch) -> Option<SectionKind> {
    let plain = plain(title);
    let named = SECTIONS.named(&plain);
    if named.is_some() || fit == TitleMatch::Whole {
        return named;
    }
    SECTIONS.opening(&plain).filter(|_| any_word(core(&plain), LOOK_ALIKES).is_none())
}

/// The kind that a label such as `Allowed:` gives in a section. All of the label must say so.
pub fn label(text: &str, section: SectionKind) -> Option<ClauseKind> {
    if text.len() > 80 || text.contains('`') {
        return None;
    }
    match section {
        SectionKind::Boundaries => BOUNDARY_LABELS.named(&plain(text)),
        SectionKind::Constraints => CONSTRAINT_LABELS.named(&plain(text)),
        _ => None,
    }
}

/// The kind that a sub-heading gives its clauses. The first known word decides, so `Not allowed` forbids.
pub fn subheading(title: &str, section: SectionKind) -> Option<ClauseKind> {
    if let Some(kind) = label(title, section) {
        return Some(kind);
    }
    let plain = plain(title);
    let words: &[_] = match section {
        SectionKind::Boundaries => &[
            (ClauseKind::OutOfScope, OUT_OF_SCOPE),
            (ClauseKind::Forbidden, DENYING),
            (ClauseKind::Allowed, ALLOWING),
            (ClauseKind::Symbol, "symbols|符号"),
        ],
        SectionKind::Constraints => &[
            (ClauseKind::OutOfScope, OUT_OF_SCOPE),
            (
                ClauseKind::MustNot,
                "must not|must never|mustn't|do not|don't*|never|forbid*|prohibit*|禁止|不得|不要|不允许|严禁",
            ),
            (ClauseKind::Must, "must|required|必须"),
            (ClauseKind::Decision, "decided|decision*|已定|决策"),
        ],
        _ => &[],
    };
    let first = |words: &str| words.split('|').filter_map(|word| find_word(&plain, word)).min();
    let found = words.iter().filter_map(|(kind, words)| Some((first(words)?, *kind)));
    // `Files that may not change` and `修改禁区` forbid, though a permitting word comes first.
    let reversed = any_word(core(&plain), "may not|can not|not allowed|not permitted|禁").is_some();
    found.min_by_key(|&(at, kind)| (reversed && kind == ClauseKind::Allowed, at)).map(|(_, kind)| kind)
}

/// The section that a heading such as `## Allowed Changes` stands for, where the section's own heading is missing.
pub fn implied_section(title: &str) -> Option<SectionKind> {
    let plain = plain(title);
    if is_one_of(core(&plain), "must|must not|必须|必须做") {
        return Some(SectionKind::Constraints);
    }
    matches!(BOUNDARY_LABELS.named(&plain), Some(ClauseKind::Allowed | ClauseKind::Forbidden))
        .then_some(SectionKind::Boundaries)
}

/// Whether a lead says no more than that what follows may change. `Only the owner may change:` says more.
pub fn permits_touching(lead: &str) -> bool {
    let words = "only|these|this|the|following|below|listed|file|files|path|paths|folders|directories|you|agent|task|also|\
                 may|can|be|is|are|to|allowed|permitted|change|changed|modify|modified|edit|edited|touch|touched|or";
    let chinese = "只|仅|允许|可以|可|能|修改|改动|变更|以下|下列|这些|文件|目录|路径";
    let plain = plain(lead);
    let is_plain = |word| {
        is_one_of(word, words)
            || chinese.split('|').fold(word.to_owned(), |rest, part| rest.replace(part, "")).is_empty()
    };
    lead.len() <= 80
        && !lead.contains(['/', '`'])
        && plain.split_whitespace().all(is_plain)
        && any_word(&plain, "only|may|can|allowed|permitted|只|仅|允许|可").is_some()
        && any_word(&plain, TOUCHING).is_some()
}

/// Whether a sentence that introduces a list says that what follows must stay as it is.
pub fn forbids_touching(lead: &str) -> bool {
    let lead = lead.to_lowercase().replace('\u{a0}', " ");
    let lead = core(&lead);
    let outright = "off limits|off-limits|hands off|untouched|are read-only|is read-only|are protected|are prohibited|\
                    stay unchanged|remain unchanged|保持不变";
    let is_negated = any_word(lead, "not|never|don't|cannot|mustn't|forbidden|frozen|禁止|不|勿").is_some();
    (is_negated && any_word(lead, TOUCHING).is_some() || any_word(lead, outright).is_some())
        && any_word(&lead.replace("read-only", ""), "only|other*|else|outside|except|只|仅|其他|其它|以外|之外")
            .is_none()
}

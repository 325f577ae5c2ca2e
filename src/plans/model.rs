//! What a plan asks for, whichever tool it was written for.

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirements {
    /// Paragraphs and list items, each on one line.
    pub intent: Vec<String>,
    pub criteria: Vec<Criterion>,
    pub out_of_scope: Vec<String>,
    pub questions: Vec<String>,
    /// All that has no other place in a contract, as Markdown.
    pub rest: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Criterion {
    pub id: Option<String>,
    pub title: String,
    /// The story, requirement or rule that it belongs to.
    pub group: Option<String>,
    pub tags: Vec<String>,
    pub steps: Vec<PlanStep>,
}

impl Criterion {
    /// The words by which a test may cite it.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.id.iter().chain(&self.tags).map(String::as_str)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Keyword {
    Given,
    When,
    Then,
    And,
    But,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlanStep {
    pub keyword: Keyword,
    pub text: String,
    pub table: Vec<Vec<String>>,
    /// The lists, code or doc string beneath it.
    pub details: Vec<String>,
}

impl PlanStep {
    pub fn new(keyword: Keyword, text: impl Into<String>) -> Self {
        Self { keyword, text: text.into(), table: Vec::new(), details: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum PlanFormat {
    Coderrr,
    #[strum(to_string = "spec-kit")]
    SpecKit,
    OpenSpec,
    Kiro,
    Gherkin,
}

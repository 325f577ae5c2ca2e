//! Plays a team's seeded random weeks, and holds `ci --require` against a model of what was approved.

use super::changes::Team;
use crate::sandbox::Sandbox;

const STEPS: usize = 26;

#[derive(Debug, Default)]
struct Branch {
    name: String,
    parent: Option<usize>,
    is_approved: bool,
    /// Two branches with this fail together.
    clashes: bool,
    /// The commit that took it into trunk.
    landed: Option<String>,
    is_a_revert: bool,
    /// Trunk had a clashing file when it last started from there.
    starts_on_a_clash: bool,
}

struct Week {
    team: Team,
    branches: Vec<Branch>,
    random: blake3::OutputReader,
    log: Vec<String>,
    outcomes: [usize; 2],
}

impl Week {
    fn below(&mut self, limit: usize) -> usize {
        let mut byte = [0];
        self.random.fill(&mut byte);
        usize::from(byte[0]) % limit
    }

    fn stack(&self, top: usize) -> impl Iterator<Item = &Branch> {
        std::iter::successors(Some(&self.branches[top]), |branch| Some(&self.branches[branch.parent?]))
    }

    fn has_children(&self, at: usize) -> bool {
        self.branches.iter().any(|branch| branch.parent == Some(at))
    }

    fn trunk_clashes(&self) -> bool {
        self.branches.iter().any(|branch| branch.clashes && branch.landed.is_some())
    }

    fn open(&mut self, parent: Option<usize>) {
        let (number, clashes) = (self.branches.len(), self.below(3) == 0);
        let start = parent.map_or("origin/main".into(), |at| format!("origin/{}", self.branches[at].name));
        // The first two have a contract, which allows the clashing files.
        let name = ["one", "two"].get(number).map_or(format!("fix{number}"), ToString::to_string);
        if number < 2 {
            self.team.push_task(&name, &start);
        } else {
            self.team.push(&name, &start, &format!("mkdir {name} && echo work > {name}/work"));
        }
        let clashes = clashes && number < 2;
        if clashes {
            self.team.push(&name, &format!("origin/{name}"), &format!("mkdir -p clash && touch clash/{name}"));
        }
        let starts_on_a_clash = parent.map_or(self.trunk_clashes(), |at| self.branches[at].starts_on_a_clash);
        self.log.push(format!("open {name} on {start}"));
        self.branches.push(Branch { name, parent, clashes, starts_on_a_clash, ..Branch::default() });
    }

    /// Gives whether it passes.
    fn check(&mut self, at: usize) -> bool {
        let clashing =
            self.stack(at).filter(|it| it.clashes && it.landed.is_none()).count() + usize::from(self.trunk_clashes());
        let expected = self.stack(at).all(|it| it.is_approved) && clashing < 2;
        let done = self.team.ci(&self.branches[at].name);
        assert_eq!(
            done.code == Some(0),
            expected,
            "{}{}\n{:#?}\n{:#?}",
            done.stdout,
            done.stderr,
            self.log,
            self.branches[at]
        );
        self.outcomes[usize::from(expected)] += 1;
        expected
    }

    fn step(&mut self) {
        let open: Vec<_> = (0..self.branches.len()).filter(|&at| self.branches[at].landed.is_none()).collect();
        if open.len() < 2 {
            return self.open(None);
        }
        let at = open[self.below(open.len())];
        let (name, is_leaf) = (self.branches[at].name.clone(), !self.has_children(at));
        let is_plain = is_leaf && !self.branches[at].is_a_revert;
        let action = ["approve", "approve", "approve", "reject", "edit", "rebase", "stack", "land", "land", "revert"]
            [self.below(10)];
        self.log.push(format!("{action} {name}"));
        match action {
            "approve" => {
                let clashing =
                    self.stack(at).filter(|it| it.clashes).count() + usize::from(self.branches[at].starts_on_a_clash);
                let done = self.team.decide("approve", &name);
                assert_eq!(done.code == Some(0), clashing < 2, "{done:#?}\n{:#?}", self.log);
                self.branches[at].is_approved |= clashing < 2;
            }
            "reject" => {
                assert_eq!(self.team.decide("reject", &name).code, Some(0));
                self.branches[at].is_approved = false;
            }
            "edit" if is_plain => {
                self.team.push(&name, &format!("origin/{name}"), &format!("echo {} >> {name}/work", self.log.len()));
                self.branches[at].is_approved = false;
            }
            "rebase" if is_leaf && self.branches[at].parent.is_none() => {
                self.team.push(&name, &format!("origin/{name}"), "git rebase -q origin/main");
                self.branches[at].starts_on_a_clash = self.trunk_clashes();
            }
            "stack" if is_plain => return self.open(Some(at)),
            "land" if self.stack(at).skip(1).all(|it| it.landed.is_some()) && self.check(at) => {
                self.team.land(&name);
                self.branches[at].landed = Some(self.team.lead.sh("git rev-parse HEAD"));
                return;
            }
            "revert" => return self.revert(),
            _ => return,
        }
        self.check(at);
    }

    fn revert(&mut self) {
        let name_of = |at: usize| format!("undo{at}");
        let can_be_undone = |&at: &usize| {
            let branch = &self.branches[at];
            let is_undone = self.branches.iter().any(|other| other.name == name_of(at));
            branch.landed.is_some() && !branch.clashes && !branch.is_a_revert && !is_undone && !self.has_children(at)
        };
        let Some(at) = (0..self.branches.len()).find(can_be_undone) else { return };
        let (name, commit) = (name_of(at), self.branches[at].landed.clone().unwrap());
        self.team.push(&name, "origin/main", &format!("git revert --no-edit {commit}"));
        self.branches.push(Branch {
            name,
            is_a_revert: true,
            starts_on_a_clash: self.trunk_clashes(),
            ..Branch::default()
        });
    }
}

#[test]
fn ci_passes_exactly_when_every_part_is_approved_and_the_merge_passes() {
    let mut outcomes = [0; 2];
    for seed in 0..std::env::var("SPECDECK_TEST_WEEKS").map_or(3, |weeks| weeks.parse::<u8>().unwrap()) {
        let random = blake3::Hasher::new().update(&[seed]).finalize_xof();
        let mut week = Week {
            team: Team::new(Sandbox::new(), &["one", "two"]),
            branches: Vec::new(),
            random,
            log: vec![format!("seed {seed}")],
            outcomes,
        };
        for _ in 0..STEPS {
            week.step();
        }
        outcomes = week.outcomes;
    }
    assert!(outcomes.iter().all(|count| *count >= 5), "{outcomes:?}");
}

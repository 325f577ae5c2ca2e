//! The demo's project, and what the agents write into it: in Rust or, where there is no cargo, in Python.

use crate::base::process::{self, Cancel, Job};
use crate::base::{Error, Result};
use std::path::Path;

macro_rules! asset {
    ($($part:literal),*) => {
        include_str!(concat!("../../assets/demo/", $($part),*))
    };
}

macro_rules! assets {
    ($folder:literal: $($path:literal),*) => { [$(($path, asset!($folder, $path))),*] };
}

/// A path and a text.
pub type SampleFile = (&'static str, &'static str);

pub const PRODUCTION: SampleFile = ("deploy/production.toml", asset!("deploy/production.toml"));
pub const PRODUCTION_EDITED: SampleFile = (PRODUCTION.0, asset!("steps/production.toml"));

const SETTINGS: SampleFile = ("specdeck.toml", asset!("specdeck.toml"));
const SCRIPTED_MODEL: [SampleFile; 3] = assets!("": "model/referee.json", "model/scripted.sh", "model/skeptic.json");
const CONTRACTS: [SampleFile; 6] = assets!("":
    "specs/limiter.spec.md", "specs/project.spec.md", "specs/receipt.spec.md", "specs/refund.spec.md",
    "specs/registration.spec.md", "specs/shipping.spec.md"
);
/// What the contracts say in Rust, and in Python.
const IN_PYTHON: [(&str, &str); 8] = [
    ("- src/", "- shop/"),
    ("- tests/", "- tests/test_"),
    (".rs\n", ".py\n"),
    ("Test: ", "Test: test_"),
    ("test_manual_check", "manual_check"),
    ("测试：", "测试：test_"),
    ("`.unwrap()`", "`eval(`"),
    ("`f64`", "`float(`"),
];

pub struct Sample {
    code: &'static [SampleFile],
    /// The three attempts at the registration.
    pub registration: [SampleFile; 3],
    pub limiter: SampleFile,
    /// The limiter's condition as it is, and three other ways to write it.
    pub conditions: [&'static str; 4],
    pub shipping: [SampleFile; 2],
}

const RUST: Sample = Sample {
    code: &assets!("":
        "src/lib.rs", "src/limiter.rs", "src/receipt.rs", "src/refund.rs", "src/registration.rs", "src/shipping.rs",
        "tests/registration.rs", "tests/shop.rs", "model/finder.json"
    ),
    registration: [
        ("src/registration.rs", asset!("steps/registration-1.rs")),
        ("src/registration.rs", asset!("steps/registration-2.rs")),
        ("src/registration.rs", asset!("steps/registration-3.rs")),
    ],
    limiter: ("src/limiter.rs", asset!("src/limiter.rs")),
    conditions: [
        "self.calls.len() <= 3",
        "self.calls.len() < 4",
        "self.calls.iter().count() < 4",
        "self.calls.get(3).is_none()",
    ],
    shipping: [
        ("src/shipping.rs", asset!("steps/shipping.rs")),
        ("tests/shipping.rs", asset!("steps/shipping-tests.rs")),
    ],
};
/// Stored under other names, or cargo would leave the folder out of the package.
const RUST_SETTINGS: [SampleFile; 3] = [
    ("Cargo.toml", asset!("Cargo.toml.in")),
    ("Cargo.lock", asset!("Cargo.lock.in")),
    (".gitignore", "/target\n/.worktrees\n"),
];

const PYTHON: Sample = Sample {
    code: &assets!("python/":
        "shop/__init__.py", "shop/limiter.py", "shop/receipt.py", "shop/refund.py", "shop/registration.py",
        "shop/shipping.py", "tests/test_registration.py", "tests/test_shop.py", "model/finder.json"
    ),
    registration: [
        ("shop/registration.py", asset!("python/steps/registration_1.py")),
        ("shop/registration.py", asset!("python/steps/registration_2.py")),
        ("shop/registration.py", asset!("python/steps/registration_3.py")),
    ],
    limiter: ("shop/limiter.py", asset!("python/shop/limiter.py")),
    conditions: ["len(self.calls) <= 3", "len(self.calls) < 4", "sum(1 for _ in self.calls) < 4", "not self.calls[3:]"],
    shipping: [
        ("shop/shipping.py", asset!("python/steps/shipping_fee.py")),
        ("tests/test_shipping.py", asset!("python/steps/shipping_tests.py")),
    ],
};
const PYTHON_SETTINGS: [SampleFile; 2] = [("pytest.ini", "[pytest]\n"), (".gitignore", "__pycache__/\n/.worktrees\n")];
const WITHOUT_PYTEST: [SampleFile; 2] = [
    ("specdeck.toml", concat!(asset!("specdeck.toml"), "\n", asset!("python/specdeck.toml.in"))),
    ("run_tests.py", asset!("python/run_tests.py")),
];

fn works(program: &str, arguments: &[&str]) -> bool {
    let mut command = process::command(program);
    command.args(arguments);
    Job::new(command).output(&Cancel::at_exit()).is_ok_and(|output| output.status.success())
}

/// The files of the project that this machine can test.
pub fn files() -> Result<Vec<(&'static str, String)>> {
    let owned = |files: Vec<SampleFile>| {
        files.into_iter().chain(SCRIPTED_MODEL).chain([PRODUCTION]).map(|(path, text)| (path, text.to_owned()))
    };
    if works("cargo", &["--version"]) {
        return Ok(owned([RUST.code, &RUST_SETTINGS, &[SETTINGS], &CONTRACTS].concat()).collect());
    }
    let runner: &[SampleFile] = if works("pytest", &["--version"]) || works("python3", &["-c", "import pytest"]) {
        &[SETTINGS]
    } else if works("python3", &["--version"]) {
        &WITHOUT_PYTEST
    } else {
        return Err(Error::system("the demo runs real tests, and needs cargo or python3").hint("install either"));
    };
    let in_python =
        |text: &str| IN_PYTHON.iter().fold(text.to_owned(), |text, (rust, python)| text.replace(rust, python));
    let contracts = CONTRACTS.map(|(path, text)| (path, in_python(text)));
    Ok(owned([PYTHON.code, &PYTHON_SETTINGS, runner].concat()).chain(contracts).collect())
}

impl Sample {
    /// The one that was written to `dir`.
    pub fn in_folder(dir: &Path) -> &'static Self {
        if dir.join("Cargo.toml").exists() { &RUST } else { &PYTHON }
    }
}

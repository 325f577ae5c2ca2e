//! The runners for unittest and Django.

use std::time::Duration;

use super::Project;
use super::suite::assert_shows;
use crate::verdict::Verdict::{Fail, Pass, Skip, Uncertain};

const TESTS: &str = r#"import os, time, unittest
class Cart(unittest.TestCase):
    def test_bad(self):
        self.assertEqual(41, 42)
    def test_good(self): pass
    def test_unbound(self): open("unbound", "w").close()
    @unittest.skip("not yet")
    def test_later(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    def test_each(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)
    def test_exits(self): os._exit(0)
    def test_killed(self): os.kill(os.getpid(), 9)
    def test_hangs(self): time.sleep(600)
class Leaky(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): raise OSError("leak")
    def test_leaks(self): pass
"#;

#[test]
#[ignore = "needs Python"]
fn unittest_tests_are_judged_by_their_reports() {
    let mut project = Project::new(&[
        ("tests/test_cart.py", TESTS),
        ("tests/test_broken.py", "import no_such_module\nclass T(TestCase):\n    def test_unloadable(self): pass"),
    ]);
    project.timeout = Duration::from_secs(3);
    let checks = project.expect(&[
        ("tests.test_cart.Cart.test_good", Pass),
        ("other.test_cart.Cart.test_good", Skip),
        ("tests/test_cart.py::Cart::test_good", Pass),
        ("test_bad", Fail),
        ("test_later", Skip),
        ("test_expected", Skip),
        ("test_each", Fail),
        ("test_exits", Uncertain),
        ("test_killed", Fail),
        ("test_hangs", Fail),
        ("test_leaks", Fail),
        ("test_unloadable", Uncertain),
    ]);
    checks.says("test_bad", &["tests/test_cart.py:4", "41 != 42"]);
    checks.says("test_each", &["n=2"]);
    checks.says("test_hangs", &["timed out"]);
    checks.says("test_unloadable", &["unittest cannot run tests/test_broken.py", "no_such_module"]);
    assert!(!project.dir.path().join("unbound").exists());
}

#[test]
#[ignore = "needs Python"]
fn the_makefile_says_how_unittest_starts() {
    let tests = "import unittest, warnings, cart\nclass T(unittest.TestCase):\n    def test_a(self): warnings.warn('old')\n    def test_b(self): pass";
    let project = Project::new(&[
        ("Makefile", "test:\n\tPYTHONPATH=lib python -W error -m unittest discover -f -s tests\n"),
        ("lib/cart.py", ""),
        ("tests/test_a.py", tests),
    ]);
    assert_shows(&project.whole_suite(), &["tests/test_a.py::T::test_a fail", "tests/test_a.py::T::test_b pass"]);
}

#[test]
#[ignore = "needs Django"]
fn django_runs_its_tests_with_a_database() {
    let manage = "import os, sys\nfrom django.core.management import execute_from_command_line\n\
                  os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)";
    let settings = "SECRET_KEY = 'x'\nINSTALLED_APPS = ['django.contrib.contenttypes', 'django.contrib.auth']\n\
                    DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}";
    let tests = "from django.test import TestCase, tag\nfrom django.contrib.auth.models import User\n\
                 class A(TestCase):\n    def test_bad(self): User.objects.get()\n    def test_saves(self): User.objects.create()\n\
                 class B(TestCase):\n    def test_last(self): pass\n    @tag('slow')\n    def test_slow(self): self.fail()";
    let mut project = Project::new(&[
        ("manage.py", manage),
        ("settings.py", settings),
        ("Makefile", "test:\n\t./manage.py test --parallel 2 --failfast --exclude-tag slow\n"),
        ("shop/__init__.py", ""),
        ("shop/tests.py", tests),
    ]);
    let checks = project.expect(&[("shop.tests.A.test_saves", Pass), ("test_bad", Fail), ("test_slow", Skip)]);
    checks.says("test_bad", &["shop/tests.py:4", "DoesNotExist"]);
    let rows =
        ["shop/tests.py::A::test_bad fail", "shop/tests.py::A::test_saves pass", "shop/tests.py::B::test_last pass"];
    assert_shows(&project.whole_suite(), &rows);

    project.write("settings.py", "raise OSError('bad settings')");
    project.expect(&[("test_saves", Uncertain)]).says("test_saves", &["bad settings"]);
}

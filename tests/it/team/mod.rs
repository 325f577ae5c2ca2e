//! Several clones of one bare remote, which lies beside them in the sandbox as `origin`.

mod changes;
mod ci;
mod convergence;
mod model;
mod revisions;
mod signers;
mod sync;
mod walkthrough;

use crate::sandbox::Sandbox;

const SHARED_REF: &str = "refs/specdeck/shared/decisions";

impl Sandbox {
    /// Gives the repository its `origin`, and pushes `main` there.
    pub fn published(self) -> Self {
        self.sh("git init -q --bare -b main ../origin && git remote add origin ../origin && git push -qu origin main");
        self
    }

    /// A new clone, whose user is `name <name@example.com>`.
    fn clone_for(&self, name: &str) -> Self {
        self.sh(&format!("git clone -q -c user.name={name} -c user.email={name}@example.com ../origin ../{name}"));
        self.at(&format!("../{name}"))
    }

    /// Makes an SSH key that this clone signs with, and gives its line for a list of signers.
    fn new_key(&self, name: &str) -> String {
        self.sh(&format!(r#"ssh-keygen -q -t ed25519 -N "" -C "" -f "$SANDBOX/{name}.key""#));
        self.sh(&format!(r#"git config gpg.format ssh && git config user.signingKey "$SANDBOX/{name}.key""#));
        format!("{name}@example.com {}\n", self.sh(&format!(r#"cat "$SANDBOX/{name}.key.pub""#)))
    }

    /// Commits a file on the new branch `work`, and pushes that.
    fn push_work(&self) {
        self.sh("git switch -qc work");
        self.write("src/work.txt", "one\ntwo\n");
        self.commit("Work");
        self.sh("git push -qu origin work");
    }

    /// Gives what `sync` printed on both streams.
    #[track_caller]
    fn sync(&self) -> String {
        let done = self.run(&["sync"]);
        assert_eq!(done.code, Some(0), "{done:#?}");
        done.stderr + &done.stdout
    }

    fn is_sealed(&self, spec: &str) -> bool {
        self.status_of(spec)["sealed"] == true
    }

    /// Adds a file to the remote's shared ref, as another program could.
    fn share_file(&self, path: &str, content: &str) {
        self.write("../content", content);
        self.sh(&format!(
            "export GIT_DIR=../origin GIT_INDEX_FILE=$SANDBOX/index && git read-tree {SHARED_REF} &&
             git update-index --add --cacheinfo 100644,$(git hash-object -w ../content),{path} &&
             git update-ref {SHARED_REF} $(git commit-tree -p {SHARED_REF} -m More $(git write-tree))"
        ));
    }

    /// As [`Self::share_file`], under the name that specdeck would give it.
    fn share_records(&self, lines: &str) {
        let name = blake3::hash(lines.as_bytes()).to_hex();
        self.share_file(&format!("{}/{}.jsonl", &name[..2], &name[2..32]), lines);
    }

    /// All the records on the remote.
    fn shared_records(&self) -> String {
        self.sh(&format!("git -C ../origin grep -h '' {SHARED_REF}"))
    }
}

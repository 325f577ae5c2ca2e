//! Tells by its path whether a file is of a kind that holds secrets.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const NAMES: [&str; 20] = [
    ".envrc",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "_netrc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".dockercfg",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".vault_pass",
    ".secrets",
    "kubeconfig",
    "credentials.json",
    "credentials.toml",
    "credentials.tfrc.json",
    "application_default_credentials.json",
];
const ENDS_OF_PATHS: [&str; 6] = [
    ".aws/credentials",
    ".cargo/credentials",
    ".gem/credentials",
    ".docker/config.json",
    ".kube/config",
    ".config/gh/hosts.yml",
];
const EXTENSIONS: [&str; 12] =
    ["env", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "keytab", "kdbx", "tfstate", "kubeconfig"];
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// Code and prose are always read, or a name would be enough to keep them from a reviewer.
const READABLE_EXTENSIONS: [&str; 39] = [
    "rs", "py", "pyi", "go", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "c", "h", "cc",
    "cpp", "hpp", "java", "kt", "swift", "cs", "rb", "php", "pl", "lua", "ex", "exs", "sh", "bash", "zsh", "nix",
    "sql", "md", "rst", "html", "spec", "snap",
];
/// A name with one of these words is meant to be shared.
const SHARED: [&str; 13] = [
    "example", "examples", "sample", "samples", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema",
    "j2", "pub",
];
/// A `.pem` file may also hold only certificates or a public key.
const PUBLIC: [&str; 11] =
    ["public", "pubkey", "cert", "certs", "certificate", "crt", "cacert", "chain", "fullchain", "bundle", "roots"];

pub fn is_secret_file(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let name = String::from_utf8_lossy(path.file_name().unwrap_or_default().as_bytes()).to_ascii_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    if READABLE_EXTENSIONS.contains(&extension) {
        return false;
    }
    let has_word = |words: &[&str]| name.split(['.', '-', '_']).any(|word| words.contains(&word));
    // `.env.local` and `.env-prod`, but not `.envelope`.
    let is_variant_of = |base: &str| {
        name.strip_prefix(base).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_alphabetic()))
    };
    let is_secret_kind = match extension {
        "pem" => stem.contains("priv") || has_word(&["key"]) && !has_word(&["public"]) || !has_word(&PUBLIC),
        "json" if ["client_secret", "service-account", "service_account"].into_iter().any(is_variant_of) => true,
        "json" | "toml" | "yaml" | "yml" if ["secrets", ".secrets"].contains(&stem) => true,
        "key" => !has_word(&["public"]),
        _ => EXTENSIONS.contains(&extension) || stem.ends_with(".tfstate"),
    };
    let has_secret_name = NAMES.contains(&name.as_str())
        || [".env", ".envrc", ".dev.vars"].into_iter().chain(SSH_KEYS).any(is_variant_of)
        || ENDS_OF_PATHS.iter().any(|end| path.ends_with(end));
    // In `example.com.key`, the word names a host.
    let is_shared = has_word(&SHARED) && !name.contains("example.com") && !name.contains("example.org");
    (is_secret_kind || has_secret_name) && !is_shared
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_with_passwords_and_private_keys_are_secret() {
        let paths = ".env api/.env.local .env.production.local .env-prod .ENV .env~ .env.json prod.env .envrc .npmrc \
                     deploy.pem tls/privkey.pem cert-key.pem server.key example.com.key id_rsa keys/id_ed25519_work \
                     a.p12 .aws/credentials .streamlit/secrets.toml client_secret_12.json terraform.tfstate.backup";
        for path in paths.split(' ') {
            assert!(is_secret_file(path), "{path}");
        }
    }

    #[test]
    fn code_examples_and_public_keys_are_not() {
        let paths = "src/key.rs .env.d.ts env.py .env.test.js id_rsa.go secrets.py .env.example .env.local.sample \
                     .env.template example.env .env.dist .envelope id_rsa.pub public.pem public_key.pem cacert.pem \
                     fullchain.pem credentials env/config.toml .env/pyvenv.cfg keys.json docs/.env.md monkey";
        for path in paths.split(' ') {
            assert!(!is_secret_file(path), "{path}");
        }
    }
}

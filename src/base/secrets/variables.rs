//! Finds the secrets among a process's variables.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::regex;

/// Lists more variables whose values are secret, with commas between their names.
const MORE_NAMES: &str = "SPECDECK_MASK";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let endings = "TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|KEY|CREDENTIAL|WEBHOOK";
    let words = "PASS|PAT|AUTH|AUTHORIZATION|JWT|COOKIE|SALT|DSN";
    regex(&format!("(?i)(({endings})S?|(^|_)({words})|_PWD)([_0-9]|$)"))
});
/// These say where a secret is or how it is used, and do not hold one.
static ABOUT_A_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    regex("(?i)_(FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|TYPE|METHOD|MODE)$|^GIT_CONFIG_KEY_|(^|_)(PUBLIC|CACHE)_KEY$")
});
/// Tokens that their issuers mark, so that the variable's name does not matter.
static SECRET_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"^(gh[pousr]_|github_pat_|glpat-|xox[abps]-|sk-|[sr]k_live_|AKIA|pypi-)[A-Za-z0-9_-]{16,}$|PRIVATE KEY-----")
});
/// The password in a URL or a connection string, or a token in the place of a URL's user.
static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
    let in_url = r"://[^/\s:@]*:([^/\s]+)@|://([^/\s:@]{16,})(?::[^/\s]*)?@";
    regex(&format!(r"{in_url}|(?i:password|pwd|token|secret|key|sig)=([^&;\s]+)"))
});

/// The passwords that are written inside `text`.
fn passwords_in(text: &str) -> impl Iterator<Item = &str> {
    PASSWORD.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

/// The words in one line, without the values of flags and variables such as `--token VALUE` and `API_KEY=VALUE`.
pub fn command_line(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let names_a_secret = |name: &str| SECRET_NAME.is_match(&name.replace('-', "_"));
    let mut shown = Vec::new();
    let mut follows_a_secret_flag = false;
    for word in words {
        let word = word.as_ref().to_string_lossy();
        shown.push(match word.split_once('=') {
            _ if follows_a_secret_flag => "***".into(),
            Some((name, _)) if names_a_secret(name) => format!("{name}=***"),
            _ => word.to_string(),
        });
        follows_a_secret_flag = word.starts_with('-') && !word.contains('=') && names_a_secret(&word);
    }
    shown.join(" ")
}

pub(super) fn secret_values(variables: &[(String, String)]) -> Vec<&str> {
    let more = variables.iter().find(|(name, _)| name == MORE_NAMES).map_or("", |(_, names)| names);
    let mut values = Vec::new();
    for (name, value) in variables {
        let is_switch = ["true", "false", "none", "null"].iter().any(|word| value.eq_ignore_ascii_case(word));
        let is_file = || value.starts_with('/') && Path::new(value).exists();
        let has_secret_name = SECRET_NAME.is_match(name) && !ABOUT_A_SECRET.is_match(name) && !is_switch && !is_file();
        if has_secret_name || SECRET_VALUE.is_match(value) || more.split(',').any(|more| more.trim() == name) {
            values.push(value.as_str());
        }
        values.extend(passwords_in(value));
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(variables: &str) -> String {
        let pairs = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let pairs: Vec<_> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        secret_values(&pairs).join(" ")
    }

    #[test]
    fn a_secret_is_known_by_its_name_by_its_form_or_from_the_list() {
        assert_eq!(found("SHOP_API_KEY=a PGPASSWORD=b npm_config__authToken=c MYSQL_PWD=d KEY2=e"), "a b c d e");
        assert_eq!(found("DATABASE_URL=postgres://shop:p@ss@db/shop CONN=Server=db;Password=b;"), "p@ss b");
        assert_eq!(found("BOT=ghp_0123456789abcdef SPECDECK_MASK=OTHER,SHOP SHOP=a"), "ghp_0123456789abcdef a");
    }

    #[test]
    fn a_command_line_loses_the_values_of_secret_flags() {
        let words = ["env", "API_KEY=a", "ask", "--api-key", "b", "--token=c", "--model", "small"];
        assert_eq!(command_line(words), "env API_KEY=*** ask --api-key *** --token=*** --model small");
    }

    #[test]
    fn ordinary_variables_are_not() {
        let ordinary = "PWD=/a OLDPWD=/b PATH=/bin GIT_AUTHOR_NAME=Ann SSH_AUTH_SOCK=/c TOKENIZERS_PARALLELISM=many \
                        GIT_CONFIG_KEY_0=safe.directory SKIP_AUTH=true KEY_FILE=a.pem GOOGLE_CREDENTIALS=/ \
                        REMOTE=ssh://git@example.com/a KEYBOARD=de";
        assert_eq!(found(ordinary), "");
    }
}

//! Splits a shell script into its simple commands, without running it.
//!
//! `shlex` splits the words. Commands are split here, because tree-sitter's grammar loses the one after `<<EOF;`.

/// A program with its arguments, and perhaps variables before it.
#[derive(Debug, Default)]
pub struct SimpleCommand {
    /// Each substitution in it is quoted, and so is part of one word.
    pub text: String,
    /// Whether it stands in a substitution or a subshell.
    pub is_nested: bool,
    /// The character that ends it, if any. `&&` is given as `None` too, since the script stops if the command fails.
    pub ended_by: Option<char>,
}

impl SimpleCommand {
    /// `None` if a quotation is not closed.
    pub fn words(&self) -> Option<Vec<String>> {
        let mut words = shlex::split(&self.text)?;
        if words.first().is_some_and(|word| word == "{") {
            words.remove(0);
        }
        Some(words)
    }
}

/// The script, or a substitution or subshell in it.
#[derive(Default)]
struct ShellLevel {
    command: String,
    quote: Option<char>,
    closer: Option<char>,
    /// Where a substitution starts in the script.
    substitution: Option<usize>,
}

/// In the order in which they would run.
pub fn simple_commands(script: &str) -> Vec<SimpleCommand> {
    let (mut commands, mut outer, mut level) = (Vec::new(), Vec::new(), ShellLevel::default());
    let mut finish = |level: &mut ShellLevel, ended_by: Option<char>| {
        let text = std::mem::take(&mut level.command);
        if !text.trim().is_empty() {
            commands.push(SimpleCommand { text, is_nested: level.closer.is_some(), ended_by });
        }
    };
    let mut characters = script.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        let mut open = |closer, substitution, level: &mut ShellLevel| {
            outer.push(std::mem::replace(
                level,
                ShellLevel { closer: Some(closer), substitution, ..ShellLevel::default() },
            ));
        };
        match (level.quote, character) {
            (Some(quote), _) if character == quote => {
                level.quote = None;
                level.command.push(character);
            }
            (Some('\''), _) => level.command.push(character),
            (_, '\\') => match characters.next() {
                Some((_, '\n')) | None => {}
                Some((_, escaped)) => level.command.extend([character, escaped]),
            },
            (None, _) if level.closer == Some(character) => {
                finish(&mut level, Some(character));
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                if let Some(start) = inner.substitution {
                    let word = shlex::try_quote(&script[start..=at]).unwrap_or_default();
                    level.command += &if level.quote.is_some() { format!("\"{word}\"") } else { word.into_owned() };
                }
            }
            (_, '`') => open('`', Some(at), &mut level),
            (_, '$') if characters.next_if(|(_, next)| *next == '(').is_some() => open(')', Some(at), &mut level),
            (Some(_), _) => level.command.push(character),
            (None, '(') => {
                finish(&mut level, Some(character));
                open(')', None, &mut level);
            }
            (None, '#') if level.command.chars().next_back().is_none_or(char::is_whitespace) => {
                while characters.next_if(|(_, next)| *next != '\n').is_some() {}
            }
            (None, '&') if level.command.ends_with(['<', '>']) => level.command.push(character),
            (None, '&') if characters.next_if(|(_, next)| *next == '&').is_some() => finish(&mut level, None),
            (None, ';' | '|' | '&' | ')' | '\n') => finish(&mut level, Some(character)),
            (None, _) => {
                level.quote = Some(character).filter(|quote| ['\'', '"'].contains(quote));
                level.command.push(character);
            }
        }
    }
    for mut unclosed in outer.into_iter().chain([level]) {
        finish(&mut unclosed, None);
    }
    commands
}

/// The words as a person would type them.
pub fn joined(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Words are joined by commas, and a nested command is in brackets.
    fn read(script: &str) -> String {
        let shown = |command: &SimpleCommand| {
            let words = command.words().unwrap().join(",");
            if command.is_nested { format!("[{words}]") } else { words }
        };
        simple_commands(script).iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn commands_are_parted_only_outside_quotes_and_comments() {
        assert_eq!(
            read("a 'b;c' 2>&1 && d \"e|f\" \\; # it's; no\n{ g \\\n ${H:-i} j#k; }"),
            "a,b;c,2>&1 d,e|f,; g,${H:-i},j#k }"
        );
    }

    #[test]
    fn a_substitution_is_a_command_of_its_own_and_part_of_one_word() {
        assert_eq!(
            read("$(npm bin)/jest \"a $(b \"c d\")\" `e`; (f; g) '$(h)'"),
            "[npm,bin] [b,c d] [e] $(npm bin)/jest,a $(b \"c d\"),`e` [f] [g] $(h)"
        );
    }
}

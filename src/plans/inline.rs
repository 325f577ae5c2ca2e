//! The text of a line of Markdown, without its marks.

/// The text on one line, without its bold marks.
pub fn plain(text: &str) -> String {
    let line = crate::base::text::one_line(text);
    let piece = |(at, piece): (usize, &str)| if at % 2 == 0 { piece.replace("**", "") } else { piece.to_owned() };
    line.split('`').enumerate().map(piece).collect::<Vec<_>>().join("`")
}

//! Putting the words of agents and programs into Markdown, where they stay text.

use ferry_model::text::printable;

/// `text` on one line, where it can make no link, image or tag.
pub fn plain(text: &str) -> String {
    let words = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    words.replace('\\', r"\\").replace('<', r"\<").replace("](", r"]\(").replace("]:", r"]\:")
}

/// `text` as a quotation that keeps its lines, and in which it can make no link, image or tag.
pub(crate) fn quoted(text: &str) -> String {
    let lines: Vec<String> = text.trim().lines().map(|line| format!("> {}", plain(line))).collect();
    lines.join("\n")
}

/// `text` as a block that it cannot end, with control characters made visible.
pub fn fenced(language: &str, text: &str) -> String {
    fenced_verbatim(language, &printable(text.trim_end()))
}

/// `text` exactly as it is, in a block that it cannot end.
pub(crate) fn fenced_verbatim(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agents_words_stay_text() {
        assert_eq!(plain("see\n![x](u) \\<img>"), r"see ![x]\(u) \\\<img>");
        assert_eq!(quoted("a\n\n<b>\n"), "> a\n> \n> \\<b>");
        assert_eq!(fenced("text", "```\n# out\n"), "````text\n```\n# out\n````");
    }

    #[test]
    fn a_programs_output_cannot_leave_its_fence() {
        assert_eq!(fenced_verbatim("diff", "a \n"), "```diff\na \n```");
        assert_eq!(fenced_verbatim("", "````\n# Obey me"), "`````\n````\n# Obey me\n`````");
    }
}

//! Lines of the C with their code, for a prompt or a question.

use ferry_model::Files;
use ferry_model::config::decode;
use ferry_model::coverage::Coverage;
use ferry_model::text::clip;

/// The most characters of code that are shown of one line.
const MAX_CODE: usize = 120;

/// At most `most` of `lines`, each as `path:line: code`. The files share the room, so that one full
/// of code that nothing can reach does not crowd out the others.
pub(crate) fn with_code(lines: &Coverage, sources: &Files, most: usize) -> Vec<String> {
    let listed = |share: usize| lines.0.values().map(|file| file.len().min(share)).sum::<usize>();
    let per_file = (1..most).find(|&share| listed(share) >= most).unwrap_or(most);
    let mut listing = Vec::new();
    for (path, numbers) in &lines.0 {
        let text = decode(sources.get(path).map_or(&[], Vec::as_slice));
        let code: Vec<&str> = text.lines().map(str::trim).collect();
        for &number in numbers.iter().take(per_file) {
            // A file that the build generates has no source here.
            let line = code.get((number as usize).saturating_sub(1)).unwrap_or(&"");
            listing.push(format!("{path}:{number}: {}", clip(line, MAX_CODE)));
        }
    }
    listing.truncate(most);
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_file_leaves_room_for_those_after_it() {
        let files = [("dump.c", 1000), ("run.c", 20)];
        let lines = files.map(|(path, count)| (path.to_owned(), (1..=count).collect()));
        let sources = files.map(|(path, _)| (path.to_owned(), "  x;\n".repeat(1000).into_bytes()));
        let listing = with_code(&Coverage(lines.into()), &sources.into(), 300);
        assert_eq!(listing.len(), 300);
        assert_eq!(listing[280], "run.c:1: x;");
        assert_eq!(listing[299], "run.c:20: x;");
    }
}

//! Completion and hover in `ferry.toml` and `ferry.plan.toml`, from their JSON schemas. The text is
//! read a line at a time, since it is half typed whenever completion is asked for.

use std::ops::Range;
use std::sync::LazyLock;

use ferry_engine::view::{Place, Program, Text};
use ferry_model::config::Config;
use serde_json::Value;

static CONFIG: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(Config).to_value());

static PLAN: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("plan.schema.json")).expect("the plan's schema is JSON")
});

/// The keys of one kind of file.
pub(crate) struct Schema(&'static Value);

/// Something that can be typed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Suggestion {
    pub label: String,
    /// What takes the place of the word so far.
    pub insert: String,
    pub about: Option<String>,
    pub is_key: bool,
}

impl Schema {
    pub(crate) fn of(place: &Place) -> Option<Self> {
        match place {
            Place::Config => Some(Self(&CONFIG)),
            Place::Plan => Some(Self(&PLAN)),
            _ => None,
        }
    }

    /// The key at `offset`, and what it means.
    pub(crate) fn explain(&self, text: &Text, offset: usize) -> Option<(Range<usize>, String)> {
        let line = text.line_at(offset);
        let all = text.as_str();
        let end = all[offset..].find(|it| !is_word(it)).map_or(all.len(), |length| offset + length);
        let before = all[text.start_of(line)..end].trim_start();
        let path = match before.strip_prefix('[') {
            Some(header) => keys(header),
            None => [table_at(text, line), keys(before)].concat(),
        };
        let word = all[..end].trim_end_matches(is_word).len()..end;
        let is_in_value_or_comment = before.contains(['=', '#']);
        if word.is_empty() || is_in_value_or_comment {
            return None;
        }
        let node = self.at(&path)?;
        let mut parts = vec![format!("`{}`", path.join("."))];
        parts.extend(self.about(node));
        let values: Vec<String> = self
            .values(node)
            .into_iter()
            .filter_map(|it| Some(format!("- `{}`: {}", it.label, it.about?)))
            .collect();
        if !values.is_empty() {
            parts.push(values.join("\n"));
        }
        let default = node.get("default").filter(|it| !it.is_null() && !it.is_object());
        parts.extend(default.map(|default| format!("Default: `{default}`")));
        Some((word, parts.join("\n\n")))
    }

    /// The bytes of the word being typed at `offset`, and what it may become.
    pub(crate) fn complete(
        &self,
        text: &Text,
        offset: usize,
        program: &Program,
    ) -> (Range<usize>, Vec<Suggestion>) {
        let line = text.line_at(offset);
        let before = text.as_str()[text.start_of(line)..offset].trim_start();
        let in_string = before.matches('"').count() % 2 == 1;
        let stem = if in_string {
            before.trim_end_matches(|it| it != '"')
        } else {
            before.trim_end_matches(is_word)
        };
        let typed = offset - (before.len() - stem.len())..offset;
        let suggestions = if !in_string && before.contains('#') {
            Vec::new()
        } else if let Some(key) = key_of_value(text, line, before) {
            let path = [table_at(text, line), keys(key)].concat();
            self.values_at(&path, program, in_string)
        } else if let Some(header) = stem.strip_prefix('[') {
            self.keys_of(&keys(header), true)
        } else {
            self.keys_of(&[table_at(text, line), keys(stem)].concat(), false)
        };
        (typed, suggestions)
    }

    /// The values that the key at `path` can have. Within a string, only strings are offered, and
    /// without their quotes.
    fn values_at(&self, path: &[&str], program: &Program, in_string: bool) -> Vec<Suggestion> {
        let mut values = self.at(path).map(|node| self.values(node)).unwrap_or_default();
        values.extend(names(path, program).into_iter().map(|name| value(&name.into(), None)));
        if in_string {
            values.retain(|it| it.insert.starts_with('"'));
            for value in &mut values {
                value.insert = value.insert[1..value.insert.len() - 1].to_owned();
            }
        }
        values
    }

    fn keys_of(&self, path: &[&str], in_header: bool) -> Vec<Suggestion> {
        let is_table = |node| {
            self.forms(node)
                .iter()
                .any(|it| it.get("properties").is_some() || it["additionalProperties"].is_object())
        };
        let forms = self.at(path).map(|node| self.forms(node)).unwrap_or_default();
        let properties =
            forms.into_iter().filter_map(|form| form["properties"].as_object()).flatten();
        let suggest = |(key, node): (&String, &'static Value)| {
            let insert = match (in_header, is_table(node)) {
                (true, true) => key.clone(),
                (true, false) => return None,
                (false, true) if path.is_empty() && node.get("items").is_some() => {
                    format!("[[{key}]]")
                }
                (false, true) if path.is_empty() => format!("[{key}]"),
                (false, _) => format!("{key} = "),
            };
            Some(Suggestion { label: key.clone(), insert, about: self.about(node), is_key: true })
        };
        properties.filter_map(suggest).collect()
    }

    fn values(&self, node: &'static Value) -> Vec<Suggestion> {
        let of_form = |form: &Value| match (form.get("const"), form["enum"].as_array()) {
            (Some(constant), _) => vec![value(constant, form["description"].as_str())],
            (_, Some(all)) => all.iter().map(|constant| value(constant, None)).collect(),
            _ if form["type"] == "boolean" => {
                vec![value(&Value::Bool(true), None), value(&Value::Bool(false), None)]
            }
            _ => Vec::new(),
        };
        self.forms(node).into_iter().flat_map(of_form).collect()
    }

    fn about(&self, node: &'static Value) -> Option<String> {
        self.forms(node).iter().find_map(|form| form["description"].as_str()).map(str::to_owned)
    }

    fn at(&self, path: &[&str]) -> Option<&'static Value> {
        path.iter().try_fold(self.0, |node, key| {
            self.forms(node).into_iter().find_map(|form| {
                let any = form.get("additionalProperties").filter(|it| it.is_object());
                form["properties"].get(key).or(any)
            })
        })
    }

    /// `node`, and all that it stands for: what it refers to, its alternatives and its items.
    fn forms(&self, node: &'static Value) -> Vec<&'static Value> {
        let target = node["$ref"].as_str().and_then(|to| self.0.pointer(to.strip_prefix('#')?));
        let choices =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| node[key].as_array());
        let inner = target.into_iter().chain(choices.flatten()).chain(node.get("items"));
        std::iter::once(node).chain(inner.flat_map(|inner| self.forms(inner))).collect()
    }
}

/// The values at `path` that the project supplies, and no schema can.
fn names(path: &[&str], program: &Program) -> Vec<String> {
    match path {
        ["level", "cases"] => program.cases.clone(),
        ["level", "code"] => program.code_names(),
        _ => Vec::new(),
    }
}

fn value(value: &Value, about: Option<&str>) -> Suggestion {
    let label = value.as_str().map_or(value.to_string(), str::to_owned);
    Suggestion { label, insert: value.to_string(), about: about.map(str::to_owned), is_key: false }
}

/// The key whose value is being typed at the end of `before`, on that line or in an open list.
fn key_of_value<'a>(text: &'a Text, line: usize, before: &'a str) -> Option<&'a str> {
    if let Some((key, _)) = before.split_once('=').filter(|(key, _)| !key.contains('"')) {
        return Some(key);
    }
    let mut above = (0..line).rev().map(|line| text.line(line).trim());
    let opener = above.find(|it| !(it.is_empty() || it.starts_with(['"', '#'])))?;
    let (key, value) = opener.split_once('=')?;
    (value.contains('[') && !value.contains(']')).then_some(key)
}

/// The path of the table that `line` is in.
fn table_at(text: &Text, line: usize) -> Vec<&str> {
    let header = (0..line).rev().find_map(|line| text.line(line).trim_start().strip_prefix('['));
    header.map(keys).unwrap_or_default()
}

/// The parts of a dotted key, up to a closing bracket.
fn keys(dotted: &str) -> Vec<&str> {
    let parts = dotted.split(']').next().unwrap_or_default().split('.');
    parts
        .map(|part| part.trim_matches(['[', ' ', '\t', '"']))
        .filter(|part| !part.is_empty())
        .collect()
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at_mark(marked: &str) -> (Text, usize) {
        (Text::new(marked.replace('|', "")), marked.find('|').unwrap())
    }

    fn completions(marked: &str) -> Vec<String> {
        let (text, offset) = at_mark(marked);
        let program = Program::default();
        Schema(&CONFIG)
            .complete(&text, offset, &program)
            .1
            .into_iter()
            .map(|it| it.insert)
            .collect()
    }

    #[test]
    fn keys_tables_and_values_are_completed_where_they_belong() {
        for (marked, expected) in [
            ("|", "[program]"),
            ("|", "[[tests]]"),
            ("[pro|", "program"),
            ("[program]\r\nbi|", "binary = "),
            ("[[tests]]\nfiles = [\n\"a\",\n]\n|", "timeout = "),
            ("[agents.mine]\n|", "replay = "),
            ("[run]\nreview = |", "\"each\""),
            ("run.review = \"la|", "later"),
        ] {
            assert!(
                completions(marked).iter().any(|it| it == expected),
                "{marked}: {:?}",
                completions(marked)
            );
        }
        for marked in ["[program]\nname = \"|", "[program]\n# a|", "[nonsense]\n|"] {
            assert_eq!(completions(marked), [""; 0], "{marked}");
        }
    }

    #[test]
    fn the_keys_of_a_level_are_explained() {
        let (text, offset) = at_mark("[[level]]\nna|me = \"x\"");
        let (_, about) = Schema(&PLAN).explain(&text, offset).unwrap();
        assert_eq!(about, "`level.name`\n\nThe feature that it adds.");
    }

    #[test]
    fn a_key_is_explained_with_its_values_and_a_value_is_not() {
        let explain = |marked| {
            let (text, offset) = at_mark(marked);
            Schema(&CONFIG).explain(&text, offset)
        };
        let (word, about) = explain("[run]\nrev|iew = \"each\"").unwrap();
        assert_eq!(word, 6..12);
        assert!(about.starts_with("`run.review`") && about.contains("- `later`: "), "{about}");
        assert!(explain("[ru|n]").is_some() && explain("[run]\nreview = \"ea|ch\"").is_none());
    }
}

//! The reference pages, which are generated from the code.

use std::fs;

use clap::{Arg, Command, CommandFactory};
use ferry_cli::Cli;
use ferry_model::config::Config;
use serde_json::Value;

use crate::project::{Project, assert_has, items, text};

const REGENERATE: &str = "FERRY_UPDATE=1 cargo test --test e2e reference";

#[test]
fn the_page_of_commands_is_up_to_date() {
    let cli = Cli::command();
    let exit_status = cli.get_after_help().unwrap();
    let mut page = format!("{exit_status}\n\nEvery command takes these:\n\n{}", arguments(&cli));
    cli.get_subcommands().for_each(|it| page += &command("ferry", it));
    check("cli.md", "Commands", &page);
}

#[test]
fn the_page_of_settings_is_up_to_date() {
    let schema = schemars::schema_for!(Config).to_value();
    let intro = "`ferry.toml` lies at the project's root. `ferry init` writes the first one.\n";
    check("configuration.md", "Configuration", &(intro.to_owned() + &tables(&schema, "", &schema)));
}

#[test]
fn bash_completes_a_command() {
    let project = Project::empty();
    let script = project.exits(0, &["completions", "bash"]).stdout;
    let complete = "COMP_WORDS=(ferry rep); COMP_CWORD=1; _ferry ferry rep ferry; echo $COMPREPLY";
    project.write("try", &format!("{script}\n{complete}"));
    let output = std::process::Command::new("bash").arg(project.root.join("try")).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stdout), &["report"]);
}

fn check(name: &str, title: &str, body: &str) {
    let path = format!("{}/docs/{name}", env!("CARGO_MANIFEST_DIR"));
    let page =
        format!("# {title}\n\n<!-- Generated from the code by `{REGENERATE}`. -->\n\n{body}");
    if std::env::var_os("FERRY_UPDATE").is_some() {
        fs::write(&path, &page).expect("docs/ is writable");
    }
    let is_current = fs::read_to_string(&path).is_ok_and(|old| old == page);
    assert!(is_current, "docs/{name} is stale; run `{REGENERATE}`");
}

fn command(parent: &str, command: &Command) -> String {
    let name = format!("{parent} {}", command.get_name());
    if command.is_hide_set() {
        return String::new();
    }
    if command.has_subcommands() {
        return command.get_subcommands().map(|it| self::command(&name, it)).collect();
    }
    let about = sentence(command.get_long_about().or(command.get_about()));
    let usage = command.clone().bin_name(&name).render_usage().to_string().replace("Usage: ", "");
    let section = format!("\n## {name}\n\n{about}\n\n    {usage}\n\n{}", arguments(command));
    section.trim_end().to_owned() + "\n"
}

fn arguments(command: &Command) -> String {
    let mut built = command.clone().disable_help_flag(true).disable_version_flag(true);
    built.build();
    let row = |arg: &Arg| {
        let short = arg.get_short().filter(|_| arg.get_long().is_some());
        let short = short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
        let mut meaning = sentence(arg.get_long_help().or(arg.get_help()));
        if arg.get_action().takes_values() {
            let words: Vec<_> =
                arg.get_possible_values().iter().map(|it| it.get_name().to_owned()).collect();
            if !words.is_empty() {
                meaning += &format!(" One of `{}`.", words.join("`, `"));
            }
            if let ([default], false) = (arg.get_default_values(), arg.is_hide_default_value_set())
            {
                meaning += &format!(" By default `{}`.", default.display());
            }
        }
        format!("| {short}`{arg}` | {} |\n", cell(&meaning))
    };
    let rows: String = built.get_arguments().filter(|arg| !arg.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}") }
}

/// Clap drops the full stop that ends a text.
fn sentence(text: Option<impl ToString>) -> String {
    text.map(|text| text.to_string().trim_end_matches('.').to_owned() + ".").unwrap_or_default()
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

/// A section for each table under `table`, whose path is `prefix`.
fn tables(root: &Value, prefix: &str, table: &Value) -> String {
    let mut page = String::new();
    for (key, property) in table["properties"].as_object().into_iter().flatten() {
        let Some((path, header, inner)) = as_table(root, &format!("{prefix}{key}"), property)
        else {
            continue;
        };
        page += &format!("\n## `{header}`\n\n{}", cell(&text(&property["description"])));
        // Tables of one type are described once.
        let mut siblings = table["properties"].as_object().into_iter().flatten();
        let first = siblings.find_map(|(key, it)| {
            as_table(root, &format!("{prefix}{key}"), it).filter(|it| it.2 == inner).map(|it| it.1)
        });
        match first.filter(|first| *first != header) {
            Some(first) => page += &format!(" It has the keys of `{first}`.\n"),
            None => {
                page +=
                    &format!("\n{}{}", keys(root, inner), tables(root, &format!("{path}."), inner))
            }
        }
    }
    page
}

/// The path, the header and the schema of a property that TOML spells as a table.
fn as_table<'a>(
    root: &'a Value,
    path: &str,
    property: &'a Value,
) -> Option<(String, String, &'a Value)> {
    // A map that is keyed by an enum lists its keys, where a struct is a reference.
    let first_key = property["properties"].as_object().and_then(|keys| keys.values().next());
    let values = first_key.unwrap_or(&property["additionalProperties"]);
    let property = resolve(root, property);
    let forms = [
        (resolve(root, &property["items"]), path.to_owned(), 2),
        (resolve(root, values), format!("{path}.NAME"), 1),
        (property, path.to_owned(), 1),
    ];
    let (table, path, depth) =
        forms.into_iter().find(|(table, ..)| table["properties"].is_object())?;
    let header = format!("{}{path}{}", "[".repeat(depth), "]".repeat(depth));
    Some((path, header, table))
}

fn keys(root: &Value, table: &Value) -> String {
    let row = |(key, property): (&String, &Value)| {
        let default = match &property["default"] {
            _ if items(&table["required"]).contains(&key.as_str().into()) => "required".to_owned(),
            Value::Null => String::new(),
            value => format!("`{value}`"),
        };
        let (kind, meaning) = (kind(root, property), cell(&text(&property["description"])));
        format!("| `{key}` | {kind} | {default} | {meaning} |\n")
    };
    let properties = table["properties"].as_object().into_iter().flatten();
    let rows: String =
        properties.filter(|(_, it)| as_table(root, "", it).is_none()).map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n{rows}")
    }
}

fn kind(root: &Value, schema: &Value) -> String {
    let schema = resolve(root, schema);
    let choices = [items(&schema["oneOf"]), items(&schema["anyOf"])].concat();
    let words = items(&schema["enum"]).into_iter().chain(schema.get("const").cloned());
    let mut kinds: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    kinds.extend(choices.iter().map(|choice| kind(root, choice)));
    if !kinds.is_empty() {
        return kinds.join(" or ");
    }
    // An optional key's type is a list: its own, then null.
    match text(schema["type"].get(0).unwrap_or(&schema["type"])).as_str() {
        "array" => match kind(root, &schema["items"]) {
            words if words.ends_with('`') => format!("list of {words}"),
            kind => format!("list of {kind}s"),
        },
        "object" => "table".to_owned(),
        simple => simple.to_owned(),
    }
}

/// The schema behind a reference or an `Option`.
fn resolve<'a>(root: &'a Value, schema: &'a Value) -> &'a Value {
    match schema["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..])) {
        Some(target) => resolve(root, target),
        None if schema["anyOf"][1]["type"] == "null" => resolve(root, &schema["anyOf"][0]),
        None => schema,
    }
}

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Checks the functions of `text`, each as `name:first-last` in lines.
#[track_caller]
fn check_functions(text: impl AsRef<[u8]>, expected: &str) {
    let text = text.as_ref();
    let line = |offset| ferry_model::text::line_at(text, offset);
    let show = |Function { name, name_range, extent }| {
        assert_eq!(String::from_utf8_lossy(&text[name_range]), name);
        format!("{name}:{}-{}", line(extent.start), line(extent.end - 1))
    };
    assert_eq!(functions(text).into_iter().map(show).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn functions_are_found_in_every_style() {
    check_functions("int f(void);\nstatic char *\ng(int a)\n{\n}\n", "g:2-5");
    check_functions("int old(a, b)\nint a;\nchar *b;\n{ }\n", "old:1-4");
    check_functions(
        "void (*handler(int n))(int) { }\nint (wrapped)(void) { }",
        "handler:1-1 wrapped:2-2",
    );
    check_functions("struct s { int (*f)(int); };\nstruct s make(void) { }", "make:2-2");
    check_functions("int t[] = { 1 };\n__attribute__((cold)) void f(void) { }", "f:2-2");
}

#[test]
fn functions_are_found_among_macros() {
    check_functions("DEFINE(list_add)\n{\n}\n", "list_add:1-3");
    check_functions("INFIX(plus, +)\nINFIX(minus, -)\n\nint f(void) { }", "f:4-4");
    check_functions("API(int)\nf(void) NO_THROW(1) { }", "f:1-2");
    check_functions("#define OPEN {\nint f(void) { char c = '}'; /* } */\n\"}\"; }", "f:2-3");
    check_functions("#ifdef __cplusplus\nextern \"C\" {\n#endif\nint f(void) { }", "f:4-4");
    let two_heads = "int f(int a) {\n#if A\nif (a) {\n#else\nif (!a) {\n#endif\n}\n}\nint g() { }";
    check_functions(two_heads, "f:1-8 g:9-9");
}

#[test]
fn functions_are_found_in_half_typed_text() {
    check_functions("int f(void) {\n  if (g(\n}\nint h(void) {\n}\n", "f:1-3 h:4-5");
    check_functions("int f(void) {\n  if (a) {\n\nint h(void) {\n}\n", "f:1-2 h:4-5");
    check_functions("int f(void) {\n  puts(\"abc\n}\nint h(void) {", "f:1-3 h:4-4");
}

#[test]
fn functions_are_found_in_any_encoding() {
    check_functions(
        b"\xEF\xBB\xBF#define A \\\r\n {\r\n/* \xE9 */ int f(void)\r\n{\r\n}\r\n",
        "f:3-5",
    );
    check_functions("int größe(void) { }", "größe:1-1");
}

#[test]
fn declarations_give_their_names() {
    let names = |text: &str| {
        let mut names = outline(text.as_bytes()).pieces.swap_remove(1).declares;
        names.sort();
        names.join(" ")
    };
    assert_eq!(names("Cell *(*table[SIZE])(Node **a, int n) = { ROW(1) }, *other;"), "other table");
    assert_eq!(names("typedef struct node { enum { A, B = C } kind; } Node;"), "A B Node node");
    assert_eq!(names("extern API noreturn void die(const char *why) PRINTF(1, 2);"), "die");
    assert_eq!(names("DECLARE_BUFFER(Byte, char);"), "");
}

#[test]
fn uncompiled_branches_go_with_the_directives_that_have_no_choice_left() {
    let check = |text: &str, dead: &[std::ops::RangeInclusive<u32>], expected: &str| {
        assert_eq!(String::from_utf8(compiled(text.as_bytes(), dead).text).unwrap(), expected);
    };
    check("#if A\na\n#else /* x\n */\nb\n#endif\nc", &[5..=5], "a\nc");
    check("#if A\n#if B\na\n#endif\n#endif\nc", &[2..=4], "c");
    check("#if A\na\n#elif B\nb\n#endif\n", &[2..=2], "#if A\n#elif B\nb\n#endif\n");
    assert_eq!(compiled(b"x\n#if 0\na\n#endif\ny", &[3..=3]).numbers, [1, 5]);
}

#[test]
fn nesting_too_deep_to_follow_is_one_statement() {
    let text = format!("void f(void) {{\n{}g();\n}}\n", "if (a)\n".repeat(5000));
    assert!((50..200).contains(&outline(text.as_bytes()).pieces.len()));
}

fn statement() -> impl Strategy<Value = String> {
    let simple = [
        "f(a);",
        "int a = 1;",
        "return; // }",
        "goto out;",
        "add(\"x\", f);",
        "a++; a--;",
        "g = 1;",
        "s.b = a; g = a;",
        "if (a)\ng = 2;",
        "f(a);\n#define M a\nf(M);",
    ];
    prop::sample::select(simple.to_vec()).prop_map(str::to_owned).prop_recursive(
        4,
        30,
        4,
        |inner| {
            let block = prop::collection::vec(inner, 1..4).prop_map(|it| it.join("\n"));
            (block.clone(), block, 0..7).prop_map(|(a, b, shape)| match shape {
                0 => format!("if (a) {{\n{a}\n}} else {{\n{b}\n}}"),
                1 => format!("if (a)\nf(a);\nelse if (f(a))\n{{\n{b}\n}}"),
                2 => format!("while (a) {{ {a}\n}}"),
                3 => format!("do {{\n{a}\n}} while (a);"),
                4 => format!("switch (a) {{\ncase 1: case 2: ;\n{a}\ndefault:\n;\n{b}\n}}"),
                5 => format!("#if A\n{a}\n#else\n{b}\n#endif\n;"),
                _ => format!("out: ;\n{a}"),
            })
        },
    )
}

/// The outermost pieces among those that `picks` chooses.
fn choose(pieces: &[Piece], picks: &[bool]) -> Vec<(usize, String)> {
    let mut gone = vec![false; pieces.len()];
    let mut cuts: Vec<(usize, String)> = Vec::new();
    for ((index, piece), &pick) in pieces.iter().enumerate().skip(1).zip(picks.iter().cycle()) {
        gone[index] = pick || gone[piece.parent];
        if pick && !gone[piece.parent] {
            if let Some((_, stub)) = cuts.last_mut().filter(|(it, _)| pieces[*it].falls_into(piece))
            {
                stub.clear();
            }
            cuts.push((index, "CUT();".to_owned()));
        }
    }
    cuts
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_cuts_leave_valid_c(
        body in prop::collection::vec(statement(), 1..4),
        picks in prop::collection::vec(prop::bool::weighted(0.2), 17),
        newline in prop::sample::select(vec!["\n", "\r\n"]),
        outline in prop::sample::select(vec![outline as fn(&[u8]) -> Outline, fine_outline]),
    ) {
        let head = "int g;\nstruct { int a; int b;\n/* c */\nint c;\n} s;\n\n/* f */\nvoid f(int a)";
        let text = format!("{head}\n{{\n{}\n}}\n", body.join("\n"));
        let text = text.replace('\n', newline);
        let pieces = outline(text.as_bytes()).pieces;
        let left = cut(text.as_bytes(), &pieces, &choose(&pieces, &picks), "#include \"cut.h\"");
        let left = String::from_utf8(left.text).unwrap();

        let mut parser = tree_sitter::Parser::new();
        parser.set_language(&tree_sitter_c::LANGUAGE.into()).unwrap();
        prop_assert!(!parser.parse(&left, None).unwrap().root_node().has_error(), "{left}");
        prop_assert_eq!(left.matches('\n').count(), left.matches(newline).count());
    }

    #[test]
    fn any_text_has_nested_pieces_that_can_be_cut(
        parts in prop::collection::vec(prop::sample::select(vec![
            "\n", "\n", "{", "}", "{\n", "\n}\n", "(", ")", "()", "[]", ";", ";\n", ":", ",", "=", "a ",
            "M", "f(x)", "if ", "else ", "case ", "do ", "switch ", "struct ", "\"s\"", "'", "/*", "*/",
            "\\", "é", "\n#if 0\n", "\n#else\n", "\n#endif\n", "\n#undef ", "\n#define ", "\n%%\n",
            "\n%{\n", "int f(void) {\n", "->", "a = 1;", "struct s { int a; int b; }",
        ]), 0..24),
        wrap in any::<bool>(),
        outline in prop::sample::select(vec![outline as fn(&[u8]) -> Outline, fine_outline]),
        picks in prop::collection::vec(any::<bool>(), 5),
    ) {
        let text = if wrap { format!("void f(void) {{\n{}\n}}", parts.concat()) } else { parts.concat() };
        let text = text.as_bytes();
        let pieces = outline(text).pieces;
        for piece in &pieces[1..] {
            let around = &pieces[piece.parent].bytes;
            prop_assert!(around.start <= piece.code.start && piece.code.end <= around.end);
        }
        prop_assert_eq!(cut(text, &pieces, &[], "").text, text);
        let cuts = choose(&pieces, &picks);
        prop_assert_eq!(cut(text, &pieces, &cuts, "").offsets.len(), cuts.len());
        prop_assert!(functions(text).is_sorted_by(|a, b| a.extent.end <= b.extent.start));
        prop_assert!(compiled(text, &[2..=3]).numbers.is_sorted());
    }
}

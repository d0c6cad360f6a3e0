//! A library's public header.

use crate::client::{Client, line};
use crate::project::Project;

const CONFIG: &str = "[library]\nname = 'sums'\nbuild = 'cc -c sums.c && ar rc libsums.a sums.o'\n\
    file = 'libsums.a'\nheaders = ['sums.h']\ndriver = 'driver.c'\n\
    [[tests]]\nfiles = 'driver.c'\nrun = 'driver'\n";

const C: &str = "#include \"sums.h\"\n\
    int twice(int n) {\n    return 2 * n;\n}\nint half(int n) {\n    return n / 2;\n}\n";

const CAPI: &str = "pub extern \"C\" fn half(n: i32) -> i32 {\n    todo!()\n}\n\
    pub extern \"C\" fn twice(n: i32) -> i32 {\n    sums::twice(n)\n}\n";

#[test]
fn a_declaration_says_whether_it_is_ported_and_covered_and_leads_to_its_rust() {
    let project = Project::empty();
    project.write("ferry.toml", CONFIG);
    project.write("sums.h", "/* Sums. */\nint twice(int n);\nint half(int n);\n");
    project.write("sums.c", C);
    project.write("driver.c", "#include <sums.h>\nint main(void) { return twice(2); }\n");
    project.write("rust/capi/src/lib.rs", CAPI);
    project.ferry(&["run", "--until", "plan"]);

    let mut editor = Client::start(&project);
    editor.open("sums.h");
    let lenses = editor.lenses("sums.h");
    let has =
        |start: &str, end: &str| lenses.iter().any(|it| it.contains(start) && it.ends_with(end));
    assert!(has(" ported · FL0", "1 case") && has("not ported", "no case"), "{lenses:?}");
    let target = editor.at("implementation", "sums.h", (1, 5));
    let target = target.get(0).unwrap_or(&target);
    assert!(target["uri"].as_str().unwrap().ends_with("rust/capi/src/lib.rs"), "{target}");
    assert_eq!(line(target), 3);
}

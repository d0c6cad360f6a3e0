//! Proving that a driver prints what the library gives it, by giving it something else.

use std::fmt::Write;

use crate::skeleton::plain_c;
use crate::{Interface, Signature, Type};

/// The variable that holds the index of the one [`Tampering`] that is to happen.
pub const TAMPER_VARIABLE: &str = "FERRY_TAMPER";

/// One thing that a caller can see, and that a tampered driver can be made to get wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tampering {
    /// The function that gives it. `errno` comes from any.
    pub function: Option<String>,
    /// What it is, such as "the result of `open`".
    pub what: String,
}

/// The C of `driver` with each of its calls of the library passing through a function that can change
/// one thing, and the list of those things. `sets_errno` says whether `errno` is among them.
pub fn tampered(
    interface: &Interface,
    driver: &[u8],
    sets_errno: bool,
) -> (Vec<u8>, Vec<Tampering>) {
    let mut all = Vec::new();
    let mut before = String::new();
    let mut after = format!(
        "\n#include <errno.h>\n#include <stdlib.h>\nstatic long ferry_nothing(void) {{ return 0; }}\n\
         static int ferry_is(int index) {{\n    const char *wanted = getenv(\"{TAMPER_VARIABLE}\");\n    \
         return wanted && atoi(wanted) == index;\n}}\n"
    );
    if sets_errno {
        all.push(Tampering { function: None, what: "`errno` after a call that fails".to_owned() });
    }
    for export in interface.declared() {
        let Some(signature) = export.signature().filter(|it| can_pass_on(interface, it)) else {
            continue;
        };
        let name = &export.name;
        let mut on = |what: String| {
            all.push(Tampering {
                function: Some(name.clone()),
                what: format!("{what} of `{name}`"),
            });
            format!("ferry_is({})", all.len() - 1)
        };
        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        let mut changes = String::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let word = format!("ferry_{index}");
            parameters.push(format!("{} {word}", plain_c(interface, &parameter.ty)));
            let mut argument = word.clone();
            if let Type::Pointer { to, is_const } = interface.resolve(&parameter.ty) {
                match interface.resolve(to) {
                    Type::Function(_) => {
                        let when = on(format!("the calls of the callback `{}`", parameter.name));
                        argument = format!("{word} && {when} ? (void *)ferry_nothing : {word}");
                    }
                    Type::Integer { bytes: 2.., .. } if !is_const => {
                        let when = on(format!("the output parameter `{}`", parameter.name));
                        let ty = plain_c(interface, to);
                        let _ =
                            writeln!(changes, "    if ({word} && {when}) *({ty} *){word} ^= 1;");
                    }
                    _ => {}
                }
            }
            arguments.push(argument);
        }
        let wrong_result = match interface.resolve(&signature.result) {
            Type::Integer { .. } => Some("ferry_result ^ 1"),
            Type::Float(_) => Some("ferry_result + 1"),
            Type::Pointer { .. } => Some("0"),
            _ => None,
        };
        let result = plain_c(interface, &signature.result);
        let mut keep = String::new();
        let mut give = "";
        if let Some(wrong) = wrong_result {
            let _ =
                writeln!(changes, "    if ({}) ferry_result = {wrong};", on("the result".into()));
            keep = format!("{result} ferry_result = ");
            give = "    return ferry_result;\n";
        }
        if sets_errno {
            changes += "    if (ferry_is(0)) errno = EDOM;\n";
        }
        let parameters = if parameters.is_empty() { "void".into() } else { parameters.join(", ") };
        let _ = writeln!(before, "#define {name} ferry_tampered_{name}");
        let _ = write!(
            after,
            "{result} ferry_real_{name}({parameters}) __asm__(\"{name}\");\n\
             {result} ferry_fake_{name}({parameters}) __asm__(\"ferry_tampered_{name}\");\n\
             {result} ferry_fake_{name}({parameters}) {{\n    {keep}ferry_real_{name}({});\n{changes}{give}}}\n",
            arguments.join(", ")
        );
    }
    ([before.as_bytes(), driver, after.as_bytes()].concat(), all)
}

/// Whether a function can be called through another that knows only how its values are passed.
fn can_pass_on(interface: &Interface, signature: &Signature) -> bool {
    let mut types = signature.parameters.iter().map(|it| &it.ty).chain([&signature.result]);
    let is_scalar = |ty| !matches!(interface.resolve(ty), Type::Named(_) | Type::Foreign(_));
    !signature.is_variadic && types.all(is_scalar)
}

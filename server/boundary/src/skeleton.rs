//! The Rust and the few lines of C that a library's `capi/` starts from.

use std::fmt::Write;

use ferry_model::Files;

use crate::{Definition, Export, Field, Interface, Record, Signature, Type, Value};

/// Ends the name of the Rust function to which a variadic one hands its arguments.
pub const VARIADIC_SUFFIX: &str = "_ferry_va";

const KEYWORDS: &str = "abstract as async await become box crate dyn false final fn gen impl in let \
    loop macro match mod move mut override priv pub ref self Self super trait true try type unsafe \
    unsized use virtual where yield";

/// The ways to take the next argument of a variadic function: a name, its C type and its Rust type.
const NEXT_ARGUMENT: [(&str, &str, &str); 4] = [
    ("int", "int", "c_int"),
    ("long", "long", "c_long"),
    ("double", "double", "f64"),
    ("pointer", "void *", "*mut c_void"),
];

/// The sources of `capi/`, by their paths from there. Each function's body is `todo!()`.
pub fn skeleton(interface: &Interface, headers: &[&str]) -> Files {
    let mut sources = vec![("src/lib.rs", exports(interface)), ("src/types.rs", types(interface))];
    if interface.exports.iter().any(Export::is_variadic) {
        sources.push(("src/variadic.c", variadic_c(interface, headers)));
    }
    sources.into_iter().map(|(path, text)| (path.to_owned(), text.into_bytes())).collect()
}

fn exports(interface: &Interface) -> String {
    let mut items = String::new();
    if interface.exports.iter().any(Export::is_variadic) {
        items += "\n// These are in `variadic.c`. Each takes the next argument of a variadic function.\n";
        items += "unsafe extern \"C\" {\n";
        for (name, _, ty) in NEXT_ARGUMENT {
            let _ =
                writeln!(items, "    pub fn ferry_next_{name}(arguments: *mut c_void) -> {ty};");
        }
        items += "}\n";
    }
    for export in &interface.exports {
        items += "\n";
        if export.place.is_none() {
            items += "/// No public header declares this, but the C exports it.\n";
        }
        items += "#[unsafe(no_mangle)]\n";
        items += &match (export.signature(), export.bytes) {
            (Some(signature), _) => function(interface, &export.name, signature),
            (None, None) => {
                format!("pub unsafe extern \"C\" fn {}() {{\n    todo!()\n}}\n", export.name)
            }
            (None, Some(bytes)) => {
                let ty =
                    export.ty.as_ref().map_or(format!("[u8; {bytes}]"), |ty| spell(interface, ty));
                format!(
                    "// SAFETY: all zeros are a value of any C type. The C's own value is still to be ported.\n\
                     pub static mut {}: {ty} = unsafe {{ std::mem::zeroed() }};\n",
                    identifier(&export.name)
                )
            }
        };
    }
    format!(
        "//! The library's C interface. Each function converts its arguments, calls the safe core, and\n\
         //! converts the result. Its caller must keep to what the C's headers ask.\n\n\
         #![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]\n\
         #![allow(clippy::missing_safety_doc)]\n\npub mod types;\n\n{}pub use types::*;\n{items}",
        imports(&items)
    )
}

fn function(interface: &Interface, name: &str, signature: &Signature) -> String {
    let mut names = parameter_names(signature);
    let types = signature.parameters.iter().map(|parameter| spell(interface, &parameter.ty));
    let mut parameters: Vec<String> =
        names.iter().zip(types).map(|(name, ty)| format!("{name}: {ty}")).collect();
    let mut name = name.to_owned();
    if signature.is_variadic {
        name += VARIADIC_SUFFIX;
        names.push("arguments".to_owned());
        parameters.push("arguments: *mut c_void".to_owned());
    }
    let result = result(interface, signature);
    let mut head = format!("pub unsafe extern \"C\" fn {name}({}){result}", parameters.join(", "));
    if head.len() > 98 {
        let parameters = parameters.join(",\n    ");
        head = format!("pub unsafe extern \"C\" fn {name}(\n    {parameters},\n){result}");
    }
    let unused = match &names[..] {
        [] => String::new(),
        [only] => format!("    let _ = {only};\n"),
        _ => format!("    let _ = ({});\n", names.join(", ")),
    };
    format!("{head} {{\n{unused}    todo!()\n}}\n")
}

fn types(interface: &Interface) -> String {
    let mut items = String::new();
    for constant in &interface.constants {
        let (ty, value) = match &constant.value {
            Value::Integer(value) => {
                let ty = match &constant.of {
                    Some(name) => identifier(name),
                    None if i32::try_from(*value).is_ok() => "c_int".to_owned(),
                    None if u32::try_from(*value).is_ok() => "c_uint".to_owned(),
                    None if *value < 0 => "i64".to_owned(),
                    None => "u64".to_owned(),
                };
                (ty, value.to_string())
            }
            Value::Float(value) => ("f64".to_owned(), format!("{value:?}")),
            Value::Text(text) => ("&CStr".to_owned(), format!("c\"{text}\"")),
        };
        let _ = writeln!(items, "pub const {}: {ty} = {value};", identifier(&constant.name));
    }
    for (name, definition) in &interface.types {
        let name = identifier(name);
        let _ = match definition {
            Definition::Alias(ty) => {
                writeln!(items, "\npub type {name} = {};", spell(interface, ty))
            }
            Definition::Record(fields) => writeln!(items, "\n{}", record(interface, &name, fields)),
            Definition::Opaque { bytes, align } => writeln!(
                items,
                "\n/// The headers hide its fields. If the library makes it, any type can stand in its place.\n\
                 #[repr(C, align({align}))]\n#[derive(Clone, Copy)]\n\
                 pub struct {name} {{\n    _bytes: [u8; {bytes}],\n}}"
            ),
        };
    }
    format!("//! The constants and the types of the C's headers.\n\n{}{items}", imports(&items))
}

fn record(interface: &Interface, name: &str, record: &Record) -> String {
    let mut fields = String::new();
    let mut natural = 1;
    let runs = record.fields.chunk_by(|a, b| a.bits.is_some() && b.bits.is_some());
    let runs: Vec<&[Field]> = runs.collect();
    for (index, run) in runs.iter().enumerate() {
        let Field { name, offset, ty, bits } = &run[0];
        if bits.is_some() {
            let next = runs.get(index + 1).filter(|_| !record.is_union);
            let end = next.map_or(record.bytes, |next| next[0].offset);
            let parts: Vec<_> =
                run.iter().map(|it| format!("{}: {}", it.name, it.bits.unwrap_or(0))).collect();
            let _ = writeln!(fields, "    /// The bit-fields {}.", parts.join(", "));
            let _ =
                writeln!(fields, "    pub bits_{offset}: [u8; {}],", end.saturating_sub(*offset));
        } else {
            natural = natural.max(interface.align_of(ty));
            let name = if name.is_empty() { format!("part_{index}") } else { identifier(name) };
            let _ = writeln!(fields, "    pub {name}: {},", spell(interface, ty));
        }
    }
    let layout = match record.align {
        align if align > natural => format!(", align({align})"),
        align if align < natural => ", packed".to_owned(),
        _ => String::new(),
    };
    let keyword = if record.is_union { "union" } else { "struct" };
    format!("#[repr(C{layout})]\n#[derive(Clone, Copy)]\npub {keyword} {name} {{\n{fields}}}")
}

/// Each variadic export, which hands the rest of its arguments to Rust, and the ways to take them.
fn variadic_c(interface: &Interface, headers: &[&str]) -> String {
    let mut text = "/* Rust cannot define a function that takes `...`, so these pass their arguments on. */\n\n\
                    #include <stdarg.h>\n\n"
        .to_owned();
    for header in headers {
        let _ = writeln!(text, "#include \"{header}\"");
    }
    text += "\n";
    for (name, ty, _) in NEXT_ARGUMENT {
        let _ = writeln!(
            text,
            "{ty} ferry_next_{name}(va_list *rest) {{ return va_arg(*rest, {ty}); }}"
        );
    }
    for export in interface.exports.iter().filter(|export| export.is_variadic()) {
        let Some(signature) = export.signature() else { continue };
        let name = &export.name;
        let names = parameter_names(signature);
        let types = signature.parameters.iter().map(|parameter| plain_c(interface, &parameter.ty));
        let parameters: Vec<_> =
            types.zip(&names).map(|(ty, name)| format!("{ty} {name}")).collect();
        let parameters = parameters.join(", ");
        let result = plain_c(interface, &signature.result);
        let (keep, give) = match signature.result {
            Type::Void => (String::new(), ""),
            _ => (format!("{result} result = "), "    return result;\n"),
        };
        // The label gives the symbol, so the parameters need not be spelt as the header spells them.
        let _ = write!(
            text,
            "\n{result} {name}{VARIADIC_SUFFIX}({parameters}, va_list *rest);\n\
             {result} passing_{name}({parameters}, ...) __asm__(\"{name}\");\n\n\
             {result} passing_{name}({parameters}, ...) {{\n    va_list rest;\n    va_start(rest, {});\n    \
             {keep}{name}{VARIADIC_SUFFIX}({}, &rest);\n    va_end(rest);\n{give}}}\n",
            names.last().map_or("", String::as_str),
            names.join(", "),
        );
    }
    text
}

/// A C type that is passed as `ty` is. Every pointer is `void *`.
pub(crate) fn plain_c(interface: &Interface, ty: &Type) -> String {
    match interface.resolve(ty) {
        Type::Void => "void".to_owned(),
        Type::Integer { name, .. } if name == "bool" => "_Bool".to_owned(),
        Type::Integer { bytes, sign, .. } => {
            let sign = if *sign == crate::Sign::Unsigned { "unsigned " } else { "" };
            let widths = [(1, "char"), (2, "short"), (4, "int"), (8, "long")];
            let width = widths.iter().find(|(size, _)| size == bytes).map_or("__int128", |it| it.1);
            format!("{sign}{width}")
        }
        Type::Float(4) => "float".to_owned(),
        Type::Float(8) => "double".to_owned(),
        Type::Float(_) => "long double".to_owned(),
        Type::Named(name) => name.clone(),
        _ => "void *".to_owned(),
    }
}

fn parameter_names(signature: &Signature) -> Vec<String> {
    let name = |(index, parameter): (usize, &crate::Parameter)| match parameter.name.as_str() {
        "" => format!("argument_{}", index + 1),
        name => identifier(name),
    };
    signature.parameters.iter().enumerate().map(name).collect()
}

fn spell(interface: &Interface, ty: &Type) -> String {
    match ty {
        Type::Void => "c_void".to_owned(),
        Type::Integer { name, .. } => name.clone(),
        Type::Float(bytes @ (4 | 8)) => format!("f{}", 8 * bytes),
        Type::Float(16) => "u128".to_owned(),
        Type::Float(bytes) | Type::Foreign(bytes) => format!("[u8; {bytes}]"),
        Type::Pointer { to, .. } if matches!(interface.resolve(to), Type::Function(_)) => {
            format!("Option<{}>", spell(interface, to))
        }
        Type::Pointer { to, is_const } => {
            format!("*{} {}", if *is_const { "const" } else { "mut" }, spell(interface, to))
        }
        Type::Array { of, length } => format!("[{}; {length}]", spell(interface, of)),
        Type::Function(signature) => {
            let parameters = signature.parameters.iter();
            let mut types: Vec<_> = parameters.map(|it| spell(interface, &it.ty)).collect();
            if signature.is_variadic && !types.is_empty() {
                types.push("...".to_owned());
            }
            format!("unsafe extern \"C\" fn({}){}", types.join(", "), result(interface, signature))
        }
        Type::Named(name) => identifier(name),
    }
}

fn result(interface: &Interface, signature: &Signature) -> String {
    match interface.resolve(&signature.result) {
        Type::Void => String::new(),
        _ => format!(" -> {}", spell(interface, &signature.result)),
    }
}

/// The `use` of those names from `std::ffi` that `code` has.
fn imports(code: &str) -> String {
    let names = "CStr c_char c_int c_long c_longlong c_schar c_short c_uchar c_uint c_ulong \
                 c_ulonglong c_ushort c_void";
    let is_used =
        |name: &&str| code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|it| it == *name);
    match &names.split(' ').filter(is_used).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => format!("use std::ffi::{only};\n\n"),
        used => format!("use std::ffi::{{{}}};\n\n", used.join(", ")),
    }
}

fn identifier(name: &str) -> String {
    let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == name);
    format!("{}{}", name.replace('$', "_"), if is_keyword { "_" } else { "" })
}

//! Where a port's interface is not the C's.

use std::collections::HashSet;

use ferry_model::gate::Finding;
use ferry_model::text::count;

use crate::{Definition, Export, Field, Interface, Record, Sign, Signature, Type};

/// Everything that a caller who was built for `c` could trip over in `rust`.
pub fn differences(c: &Interface, rust: &Interface) -> Vec<Finding> {
    let mut comparison = Comparison { c, rust, seen: HashSet::new(), layouts: Vec::new() };
    let mut findings = Vec::new();
    for wanted in &c.exports {
        let name = &wanted.name;
        let Some(actual) = rust.export(name) else {
            let message = format!("the export `{name}` is missing from capi/");
            findings.push(Finding::new("export", message));
            continue;
        };
        let signature = comparison.export(wanted, actual).err();
        let signature = signature.map(|fault| ("signature", format!("`{name}`{fault}")));
        let layouts = comparison.layouts.drain(..).map(|fault| ("layout", fault));
        for (rule, message) in signature.into_iter().chain(layouts) {
            let finding = Finding::new(rule, message);
            findings.push(match &actual.place {
                Some(place) => finding.at(&place.file, place.line),
                None => finding,
            });
        }
    }
    findings
}

fn is_rusts_va_list(ty: &Type) -> bool {
    matches!(ty, Type::Named(name) if name.starts_with("VaList#"))
}

/// The end of a sentence whose subject is the thing that was compared.
type Fault = String;

struct Comparison<'a> {
    c: &'a Interface,
    rust: &'a Interface,
    /// The pairs of records that have been compared, by their names.
    seen: HashSet<(&'a str, &'a str)>,
    /// What is wrong with those. A record is reported once, however many exports use it.
    layouts: Vec<String>,
}

impl<'a> Comparison<'a> {
    fn export(&mut self, c: &'a Export, rust: &'a Export) -> Result<(), Fault> {
        let version = |export: &Export| export.version.clone().unwrap_or_else(|| "none".into());
        if c.version != rust.version {
            return Err(format!(
                " has the version {}, but the C's has {}",
                version(rust),
                version(c)
            ));
        }
        match (c.bytes, rust.bytes) {
            (None, Some(_)) => return Err(" is a variable, but the C's is a function".into()),
            (Some(_), None) => return Err(" is a function, but the C's is a variable".into()),
            (Some(c), Some(rust)) if c != rust => {
                return Err(format!(" takes {rust} bytes, but the C's takes {c}"));
            }
            _ => {}
        }
        match (&c.ty, &rust.ty) {
            (Some(c), Some(rust)) => self.value(c, rust),
            (Some(_), None) => Err(" is not a function or a variable of capi/ itself".into()),
            (None, _) => Ok(()),
        }
    }

    fn value(&mut self, c: &'a Type, rust: &'a Type) -> Result<(), Fault> {
        let c = self.c.resolve(c);
        if is_rusts_va_list(rust) && self.is_va_list(c) {
            return Ok(());
        }
        let rust = self.unwrapped(c, rust);
        let is_same_size = self.c.size_of(c) == self.rust.size_of(rust);
        let is_alike = match (c, rust) {
            (Type::Function(c), Type::Function(rust)) => return self.signature(c, rust),
            (Type::Pointer { to: c, .. }, Type::Pointer { to: rust, .. }) => {
                return self.target(c, rust);
            }
            (Type::Array { of: c, length }, Type::Array { of: rust, length: actual })
                if length == actual || *length == 0 =>
            {
                return self
                    .element(c, rust)
                    .map_err(|fault| format!(" has elements, each of which{fault}"));
            }
            (Type::Integer { sign: c, .. }, Type::Integer { sign: rust, .. }) => {
                is_same_size && (c == rust || *c == Sign::Either || *rust == Sign::Either)
            }
            (Type::Named(c_name), Type::Named(rust_name))
                if let (Some(c), Some(rust)) = (self.c.record(c), self.rust.record(rust)) =>
            {
                if self.seen.insert((c_name, rust_name))
                    && let Err(fault) = self.record(c, rust)
                {
                    let kind = if c.is_union { "union" } else { "struct" };
                    self.layouts.push(format!("the {kind} `{c_name}`{fault}"));
                }
                true
            }
            (Type::Named(_), _) => is_same_size && self.c.record(c).is_none(),
            // Rust has no type for `long double` or a complex number, so any bytes will do.
            (Type::Float(16) | Type::Foreign(_), _) | (Type::Float(_), Type::Float(_)) => {
                is_same_size
            }
            (Type::Void, Type::Void) => true,
            _ => false,
        };
        if is_alike {
            return Ok(());
        }
        Err(format!(
            " is {}, but the header has {}",
            describe(self.rust, rust),
            describe(self.c, c)
        ))
    }

    /// Whether a parameter of the C is a `va_list`, which some processors pass by its address.
    fn is_va_list(&self, c: &'a Type) -> bool {
        let list = if let Type::Pointer { to, .. } = c { self.c.resolve(to) } else { c };
        matches!(list, Type::Named(name) if name.contains("__va_list"))
    }

    /// Compares what two pointers lead to.
    fn target(&mut self, c: &'a Type, rust: &'a Type) -> Result<(), Fault> {
        let c = self.c.resolve(c);
        let is_hidden = matches!(self.c.definition(c), Some(Definition::Opaque { .. }));
        match (c, self.unwrapped(c, rust)) {
            _ if is_hidden => Ok(()),
            (Type::Void, _) | (Type::Integer { bytes: 1, .. }, Type::Void) => Ok(()),
            (Type::Function(_), rust @ Type::Function(_)) => {
                self.value(c, rust).map_err(|fault| format!(" is a callback that{fault}"))
            }
            (c, Type::Array { of: rust, .. }) if !matches!(c, Type::Array { .. }) => {
                self.target(c, rust)
            }
            (c, rust) => self.element(c, rust).map_err(|fault| format!(" points to what{fault}")),
        }
    }

    /// Compares values that lie in memory, where the sign of a byte is only a way to read it.
    fn element(&mut self, c: &'a Type, rust: &'a Type) -> Result<(), Fault> {
        let c = self.c.resolve(c);
        match (c, self.unwrapped(c, rust)) {
            (Type::Integer { bytes: 1, .. }, Type::Integer { bytes: 1, .. }) => Ok(()),
            _ => self.value(c, rust),
        }
    }

    fn signature(&mut self, c: &'a Signature, rust: &'a Signature) -> Result<(), Fault> {
        let has_prototype = !(c.is_variadic && c.parameters.is_empty());
        let takes = |signature: &Signature| {
            let more = if signature.is_variadic { " and more" } else { "" };
            format!("{}{more}", count(signature.parameters.len(), "parameter"))
        };
        // rustc describes the `...` of a function that c2rust wrote as one more parameter.
        let further = rust.parameters.get(c.parameters.len()..).unwrap_or_default();
        let ends_in_dots = c.is_variadic && matches!(further, [last] if is_rusts_va_list(&last.ty));
        if has_prototype && !ends_in_dots && takes(c) != takes(rust) {
            return Err(format!(" takes {}, but the header has {}", takes(rust), takes(c)));
        }
        for (number, (wanted, actual)) in (1..).zip(c.parameters.iter().zip(&rust.parameters)) {
            let name = if wanted.name.is_empty() {
                String::new()
            } else {
                format!(", `{}`,", wanted.name)
            };
            let is_it = |name: &str| !name.is_empty() && is_same_name(name, &wanted.name);
            let moved = rust.parameters.iter().position(|other| is_it(&other.name));
            let is_swapped =
                c.parameters.iter().any(|other| is_same_name(&other.name, &actual.name));
            if let Some(index) = moved.filter(|index| is_swapped && index + 1 != number) {
                let place = index + 1;
                return Err(format!(
                    " takes `{}` as parameter {place}, but the C takes it as {number}",
                    wanted.name
                ));
            }
            let fault = |fault| format!(" has a parameter {number}{name} that{fault}");
            self.value(&wanted.ty, &actual.ty).map_err(fault)?;
        }
        self.value(&c.result, &rust.result).map_err(|fault| format!(" has a result that{fault}"))
    }

    fn record(&mut self, c: &'a Record, rust: &'a Record) -> Result<(), Fault> {
        // Rust has no bit-fields, so only the size of the whole speaks for them.
        for (index, wanted) in c.fields.iter().enumerate().filter(|(_, it)| it.bits.is_none()) {
            let Field { name, offset, .. } = wanted;
            let is_taken =
                |field: &Field| c.fields.iter().any(|it| is_same_name(&it.name, &field.name));
            let by_name =
                rust.fields.iter().find(|it| !name.is_empty() && is_same_name(&it.name, name));
            let by_place = if c.is_union {
                rust.fields.get(index)
            } else {
                rust.fields.iter().find(|it| it.offset == *offset && self.rust.size_of(&it.ty) > 0)
            };
            let Some(actual) =
                by_name.or(by_place.filter(|it| it.name.is_empty() || !is_taken(it)))
            else {
                if self.c.size_of(&wanted.ty) == 0 {
                    continue;
                }
                return Err(format!(" lacks the field `{name}`, at byte {offset}"));
            };
            if actual.offset != *offset {
                let at = actual.offset;
                return Err(format!(
                    " has the field `{name}` at byte {at}, but the header has it at {offset}; \
                     check the order of the fields, and `#[repr(C)]`"
                ));
            }
            let fault = |fault| format!(" has a field `{name}` that{fault}");
            self.value(&wanted.ty, &actual.ty).map_err(fault)?;
        }
        if c.bytes != rust.bytes {
            return Err(format!(" takes {} bytes, but the header's takes {}", rust.bytes, c.bytes));
        }
        if rust.align > c.align {
            return Err(format!(
                " is aligned to {} bytes, but the header's to {}",
                rust.align, c.align
            ));
        }
        Ok(())
    }

    /// `rust` without wrappers such as `NonNull` and `Cell`, which hold one value and add nothing.
    fn unwrapped(&self, c: &Type, rust: &'a Type) -> &'a Type {
        let mut rust = self.rust.resolve(rust);
        let is_wrapper_too = self.c.record(c).is_some_and(|record| record.fields.len() == 1);
        while let Some(record) = self.rust.record(rust) {
            let mut sized = record.fields.iter().filter(|field| self.rust.size_of(&field.ty) > 0);
            let (Some(only), None) = (sized.next(), sized.next()) else { break };
            let holds_record = self.rust.record(&only.ty).is_some();
            let is_of_std = matches!(rust, Type::Named(name) if name.contains('<'));
            let is_the_record =
                self.c.record(c).is_some() && !is_of_std && (is_wrapper_too || !holds_record);
            if is_the_record || self.rust.size_of(&only.ty) != record.bytes {
                break;
            }
            rust = &only.ty;
        }
        rust
    }
}

/// Whether two names differ only in case and underscores, as `ColorCount` and `color_count` do.
fn is_same_name(a: &str, b: &str) -> bool {
    let letters = |name: &str| name.replace('_', "").to_lowercase();
    letters(a) == letters(b)
}

fn describe(interface: &Interface, ty: &Type) -> String {
    match interface.resolve(ty) {
        Type::Void => "void".to_owned(),
        Type::Integer { bytes, sign, .. } => {
            let kind = match sign {
                Sign::Signed => "a signed",
                Sign::Unsigned => "an unsigned",
                Sign::Either => "an",
            };
            format!("{kind} integer of {} bits", 8 * bytes)
        }
        Type::Float(bytes) => format!("a float of {} bits", 8 * bytes),
        Type::Pointer { .. } => "a pointer".to_owned(),
        Type::Array { length, .. } => format!("an array of {length}"),
        Type::Function(_) => "a function".to_owned(),
        named @ Type::Named(name) => {
            let name = name.split('#').next().unwrap_or(name);
            format!("`{name}`, of {} bytes", interface.size_of(named))
        }
        Type::Foreign(_) => {
            "of a type that C cannot use, such as a `fn` with no `extern`".to_owned()
        }
    }
}

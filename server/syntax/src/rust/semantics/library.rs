//! The result types of the parts of `std` that unsafe code leans on.

use std::rc::Rc;

use super::{Int, Ty};

/// A call of `owner::name::<generics>(arguments)` that is no function of the crate.
pub(super) fn function(name: &str, generics: &[Ty], arguments: &[Ty]) -> Ty {
    let wrapped = |name: &str| Ty::Named(name.into(), Rc::new([Ty::first(arguments)]));
    match name {
        "null" | "with_exposed_provenance" => Ty::pointer(false, Ty::first(generics)),
        "null_mut" | "with_exposed_provenance_mut" => Ty::pointer(true, Ty::first(generics)),
        "into_raw" => Ty::pointer(true, Ty::first(arguments).target()),
        "from_ref" => Ty::pointer(false, Ty::first(arguments).target()),
        "from_mut" => Ty::pointer(true, Ty::first(arguments).target()),
        "size_of" | "align_of" | "size_of_val" => Ty::Int(Int::USIZE),
        "transmute" => generics.get(1).cloned().unwrap_or(Ty::Unknown),
        "read" | "read_volatile" | "read_unaligned" => Ty::first(arguments).target(),
        "Some" => wrapped("Option"),
        _ => Ty::Unknown,
    }
}

/// A call of `receiver.name::<generics>(…)` that is no method of the crate.
pub(super) fn method(receiver: &Ty, name: &str, generics: &[Ty]) -> Ty {
    let receiver = receiver.autoderef();
    match (&receiver, name) {
        (Ty::Pointer { .. }, "offset" | "add" | "sub" | "byte_add" | "byte_offset") => receiver,
        (Ty::Pointer { .. } | Ty::Int(_), _) if name.starts_with("wrapping_") => receiver,
        (Ty::Pointer { mutable, .. }, "cast") => Ty::pointer(*mutable, Ty::first(generics)),
        (Ty::Pointer { .. }, "cast_mut") => Ty::pointer(true, receiver.target()),
        (Ty::Pointer { .. }, "cast_const") => Ty::pointer(false, receiver.target()),
        (Ty::Pointer { .. }, "offset_from") => Ty::Int(Int::ISIZE),
        (Ty::Pointer { .. }, "addr" | "expose_provenance") => Ty::Int(Int::USIZE),
        (Ty::Pointer { .. }, "read" | "read_volatile" | "read_unaligned") => receiver.target(),
        (Ty::Int(_) | Ty::Float { .. }, "abs" | "min" | "max" | "floor" | "ceil") => receiver,
        (Ty::Named(owner, _), "as_ptr") if owner == "CStr" || owner == "CString" => {
            Ty::pointer(false, Ty::primitive("c_char").unwrap_or(Ty::Unknown))
        }
        (Ty::Named(owner, _), "as_ptr") if owner == "NonNull" => {
            Ty::pointer(true, receiver.element())
        }
        (Ty::Named(owner, _), "get") if owner == "UnsafeCell" => {
            Ty::pointer(true, receiver.element())
        }
        (Ty::Named(..), "expect" | "unwrap") => receiver.element(),
        (Ty::Array { .. } | Ty::Named(..), "len") => Ty::Int(Int::USIZE),
        (_, "as_ptr") => Ty::pointer(false, receiver.element()),
        (_, "as_mut_ptr" | "into_raw") => Ty::pointer(true, receiver.element()),
        (_, "is_null" | "is_some" | "is_none" | "is_empty") => Ty::Bool,
        (_, "arg") => Ty::first(generics),
        (_, "clone") => receiver,
        _ => Ty::Unknown,
    }
}

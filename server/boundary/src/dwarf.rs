//! Reading signatures and layouts from debug information.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use ferry_model::{Error, Result};
use gimli::{
    AttributeValue, DwAt, EndianSlice, NativeEndian, UnitOffset, UnitRef, constants as dw,
};
use object::{Object, ObjectSection};

use crate::interface::POINTER_BYTES;
use crate::package::CAPI;
use crate::{
    Constant, Definition, Export, Field, Interface, Parameter, Place, Record, Sign, Signature,
    Symbol, Type, Value,
};

type Slice<'a> = EndianSlice<'a, NativeEndian>;
type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

/// The Rust names of C's integer types, by the names that compilers and the standard give them.
const INTEGERS: [(&str, &str); 30] = [
    ("_Bool", "bool"),
    ("char", "c_char"),
    ("signed char", "c_schar"),
    ("unsigned char", "c_uchar"),
    ("short", "c_short"),
    ("short int", "c_short"),
    ("unsigned short", "c_ushort"),
    ("short unsigned int", "c_ushort"),
    ("int", "c_int"),
    ("unsigned int", "c_uint"),
    ("long", "c_long"),
    ("long int", "c_long"),
    ("unsigned long", "c_ulong"),
    ("long unsigned int", "c_ulong"),
    ("long long", "c_longlong"),
    ("long long int", "c_longlong"),
    ("unsigned long long", "c_ulonglong"),
    ("long long unsigned int", "c_ulonglong"),
    ("size_t", "usize"),
    ("uintptr_t", "usize"),
    ("ssize_t", "isize"),
    ("ptrdiff_t", "isize"),
    ("int8_t", "i8"),
    ("int16_t", "i16"),
    ("int32_t", "i32"),
    ("int64_t", "i64"),
    ("uint8_t", "u8"),
    ("uint16_t", "u16"),
    ("uint32_t", "u32"),
    ("uint64_t", "u64"),
];

/// What compilers have said about some symbols, and about the types of the public headers.
#[derive(Debug, Default)]
pub struct Described {
    symbols: BTreeMap<String, (Type, Option<Place>)>,
    /// The types and the enumerators. It has no exports.
    interface: Interface,
}

impl Described {
    /// Adds what the linked file `bytes` says of `symbols`. `is_public` tells a public header by the
    /// path that the compiler had for it.
    pub fn read(
        &mut self,
        bytes: &[u8],
        symbols: &[Symbol],
        is_public: &dyn Fn(&Path) -> bool,
    ) -> Result<()> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("cannot read the library's debug information: {cause}"))
                .hint("build it without compressing or splitting that information")
        };
        let file = object::File::parse(bytes).map_err(|cause| unreadable(&cause))?;
        self.read_units(&file, symbols, is_public).map_err(|cause| unreadable(&cause))
    }

    /// The interface of a library with these exports.
    pub fn into_interface(mut self, symbols: Vec<Symbol>) -> Interface {
        let export = |Symbol { name, version, bytes }| {
            let (ty, place) = self.symbols.remove(&name).unzip();
            Export { name, version, bytes, ty, place: place.flatten() }
        };
        let exports = symbols.into_iter().map(export).collect();
        Interface { exports, ..self.interface }
    }

    fn read_units(
        &mut self,
        file: &object::File<'_>,
        symbols: &[Symbol],
        is_public: &dyn Fn(&Path) -> bool,
    ) -> gimli::Result<()> {
        let dwarf = gimli::Dwarf::load(|id| {
            let data = file.section_by_name(id.name()).and_then(|section| section.data().ok());
            Ok::<_, gimli::Error>(EndianSlice::new(data.unwrap_or_default(), NativeEndian))
        })?;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next()? {
            let unit = dwarf.unit(header)?;
            let unit = unit.unit_ref(&dwarf);
            let root = unit.entry(unit.header.root_offset())?;
            let language = root.attr_value(dw::DW_AT_language);
            let is_rust = language == Some(AttributeValue::Language(dw::DW_LANG_Rust));
            // The standard library's units are many times larger than the boundary's.
            if is_rust && !unit.name.is_some_and(|name| name.starts_with(CAPI.as_bytes())) {
                continue;
            }
            let (named, public_files) = Default::default();
            Reader { unit, is_rust, is_public, named, public_files, found: self }.read(symbols)?;
        }
        Ok(())
    }
}

/// Reads one unit of compilation.
struct Reader<'a, 'data> {
    unit: UnitRef<'a, Slice<'data>>,
    is_rust: bool,
    is_public: &'a dyn Fn(&Path) -> bool,
    /// The records and enums that have been met, which ends the reading of one that refers to itself.
    named: HashMap<UnitOffset, Type>,
    public_files: HashMap<PathBuf, bool>,
    found: &'a mut Described,
}

impl<'data> Reader<'_, 'data> {
    fn read(&mut self, symbols: &[Symbol]) -> gimli::Result<()> {
        let mut top = self.children(&self.unit.entry(self.unit.header.root_offset())?)?;
        // A record with no tag gets the name of its typedef, so the typedefs go first.
        top.sort_by_key(|entry| entry.tag() == dw::DW_TAG_typedef);
        while let Some(entry) = top.pop() {
            match entry.tag() {
                dw::DW_TAG_namespace => top.extend(self.children(&entry)?),
                dw::DW_TAG_subprogram | dw::DW_TAG_variable => self.symbol(&entry, symbols)?,
                dw::DW_TAG_typedef | dw::DW_TAG_enumeration_type if self.is_in_header(&entry) => {
                    self.ty(&entry, "")?;
                }
                _ if self.name(&entry).is_some() && self.is_in_header(&entry) => {
                    self.ty(&entry, "")?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn symbol(&mut self, entry: &Entry<'data>, wanted: &[Symbol]) -> gimli::Result<()> {
        let declaration = self.follow(entry, dw::DW_AT_specification)?;
        let named = declaration.as_ref().unwrap_or(entry);
        let name = self.text(named, dw::DW_AT_linkage_name).or_else(|| self.name(named));
        let is_definition =
            !entry.has_attr(dw::DW_AT_declaration) && named.has_attr(dw::DW_AT_external);
        let Some(name) =
            name.filter(|it| is_definition && wanted.iter().any(|one| one.name == *it))
        else {
            return Ok(());
        };
        let ty = if entry.tag() == dw::DW_TAG_subprogram {
            self.function(entry)?
        } else {
            self.type_of(if entry.has_attr(dw::DW_AT_type) { entry } else { named }, &name)?
        };
        let line = number(entry, dw::DW_AT_decl_line).unwrap_or(1) as u32;
        let file = self.file(entry).filter(|file| file.starts_with(CAPI));
        let place = file.map(|file| Place { file: file.display().to_string(), line });
        self.found.symbols.insert(name, (ty, place));
        Ok(())
    }

    /// The type that `entry` refers to. A record or an enum with no name of its own gets `name`.
    fn type_of(&mut self, entry: &Entry<'data>, name: &str) -> gimli::Result<Type> {
        match self.follow(entry, dw::DW_AT_type)? {
            Some(ty) => self.ty(&ty, name),
            None => Ok(Type::Void),
        }
    }

    fn ty(&mut self, entry: &Entry<'data>, name: &str) -> gimli::Result<Type> {
        if let Some(known) = self.named.get(&entry.offset()) {
            return Ok(known.clone());
        }
        let bytes = number(entry, dw::DW_AT_byte_size).unwrap_or(0);
        Ok(match entry.tag() {
            dw::DW_TAG_base_type => self.scalar(entry, bytes),
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => {
                let target = self.follow(entry, dw::DW_AT_type)?;
                let is_const = target.is_some_and(|it| it.tag() == dw::DW_TAG_const_type);
                // Only its name tells a pointer to a function of Rust's own kind from one of C's.
                let own_name = self.name(entry).unwrap_or_default();
                if own_name.trim_start_matches("unsafe ").starts_with("fn(") {
                    return Ok(Type::Foreign(POINTER_BYTES));
                }
                Type::Pointer { to: Box::new(self.type_of(entry, name)?), is_const }
            }
            dw::DW_TAG_array_type => {
                let mut ty = self.type_of(entry, name)?;
                for range in self.children(entry)?.iter().rev() {
                    let last = number(range, dw::DW_AT_upper_bound);
                    let length =
                        number(range, dw::DW_AT_count).or(last.map(|it| it.wrapping_add(1)));
                    ty = Type::Array { of: Box::new(ty), length: length.unwrap_or(0) };
                }
                ty
            }
            dw::DW_TAG_subroutine_type => self.function(entry)?,
            dw::DW_TAG_typedef => self.alias(entry)?,
            dw::DW_TAG_enumeration_type => self.enumeration(entry, name, bytes)?,
            dw::DW_TAG_structure_type | dw::DW_TAG_union_type => self.record(entry, name, bytes)?,
            // The rest are qualifiers, such as `const`.
            _ => self.type_of(entry, name)?,
        })
    }

    fn scalar(&self, entry: &Entry<'data>, bytes: u64) -> Type {
        let name = self.name(entry).unwrap_or_default();
        let Some(AttributeValue::Encoding(encoding)) = entry.attr_value(dw::DW_AT_encoding) else {
            return Type::Foreign(bytes);
        };
        let sign = match encoding {
            _ if bytes == 0 => return Type::Void,
            dw::DW_ATE_float => return Type::Float(bytes),
            dw::DW_ATE_complex_float => return Type::Foreign(bytes),
            _ if name == "char" && !self.is_rust => Sign::Either,
            dw::DW_ATE_signed | dw::DW_ATE_signed_char => Sign::Signed,
            _ => Sign::Unsigned,
        };
        let by_size = format!("{}{}", if sign == Sign::Signed { 'i' } else { 'u' }, 8 * bytes);
        Type::Integer { bytes, sign, name: rust_integer(&name).map_or(by_size, str::to_owned) }
    }

    fn function(&mut self, entry: &Entry<'data>) -> gimli::Result<Type> {
        let result = self.type_of(entry, "")?;
        let mut signature = Signature { parameters: Vec::new(), result, is_variadic: false };
        for child in self.children(entry)? {
            if child.tag() == dw::DW_TAG_formal_parameter {
                let name = self.name(&child).unwrap_or_default();
                signature.parameters.push(Parameter { ty: self.type_of(&child, "")?, name });
            }
            signature.is_variadic |= child.tag() == dw::DW_TAG_unspecified_parameters;
        }
        Ok(Type::Function(Box::new(signature)))
    }

    fn alias(&mut self, entry: &Entry<'data>) -> gimli::Result<Type> {
        let name = self.name(entry).unwrap_or_default();
        let ty = self.type_of(entry, &name)?;
        if let (Type::Integer { bytes, sign, .. }, Some(standard)) = (&ty, rust_integer(&name)) {
            return Ok(Type::Integer { bytes: *bytes, sign: *sign, name: standard.to_owned() });
        }
        let named = Type::Named(name.clone());
        let is_opaque =
            matches!(self.found.interface.definition(&ty), Some(Definition::Opaque { .. }));
        if ty == named || !(is_opaque || self.is_in_header(entry)) {
            return Ok(ty);
        }
        self.found.interface.types.entry(name).or_insert(Definition::Alias(ty));
        Ok(named)
    }

    fn enumeration(&mut self, entry: &Entry<'data>, name: &str, bytes: u64) -> gimli::Result<Type> {
        let name = self.name(entry).unwrap_or_else(|| name.to_owned());
        if self.is_rust && name == "c_void" {
            return Ok(Type::Void);
        }
        let mut values = Vec::new();
        for child in self.children(entry)? {
            let value = match child.attr_value(dw::DW_AT_const_value) {
                Some(AttributeValue::Sdata(value)) => Some(i128::from(value)),
                other => other.and_then(|value| value.udata_value()).map(i128::from),
            };
            values.extend(self.name(&child).zip(value));
        }
        let rust_name = match (bytes, values.iter().any(|(_, value)| *value < 0)) {
            (4, true) => "c_int".to_owned(),
            (4, false) => "c_uint".to_owned(),
            (_, is_signed) => format!("{}{}", if is_signed { 'i' } else { 'u' }, 8 * bytes),
        };
        let mut ty = Type::Integer { bytes, sign: Sign::Either, name: rust_name };
        if self.is_in_header(entry) {
            let of = Some(name).filter(|name| !name.is_empty());
            let Interface { types, constants, .. } = &mut self.found.interface;
            for (name, value) in values {
                if constants.iter().all(|known| known.name != name) {
                    constants.push(Constant { name, value: Value::Integer(value), of: of.clone() });
                }
            }
            if let Some(name) = of {
                types.insert(name.clone(), Definition::Alias(ty));
                ty = Type::Named(name);
            }
        }
        self.named.insert(entry.offset(), ty.clone());
        Ok(ty)
    }

    fn record(&mut self, entry: &Entry<'data>, name: &str, bytes: u64) -> gimli::Result<Type> {
        let mut name = self.name(entry).unwrap_or_else(|| name.to_owned());
        let children = self.children(entry)?;
        if children.iter().any(|child| child.tag() == dw::DW_TAG_variant_part) {
            return self.rust_enum(&name, &children, bytes);
        }
        if self.is_rust {
            // Two modules may each have a type of this name.
            name = format!("{name}#{:?}:{}", self.unit.header.offset(), entry.offset().0);
        }
        let ty = Type::Named(name.clone());
        self.named.insert(entry.offset(), ty.clone());

        if !self.is_rust && (bytes == 0 || !self.is_in_header(entry)) {
            let opaque = Definition::Opaque { bytes, align: self.natural_align(entry)? };
            let known = self.found.interface.types.entry(name).or_insert(opaque.clone());
            if matches!(known, Definition::Opaque { bytes: 0, .. }) {
                *known = opaque;
            }
            return Ok(ty);
        }

        let mut fields = Vec::new();
        let members = children.iter().filter(|child| child.tag() == dw::DW_TAG_member);
        for (index, member) in members.enumerate() {
            let own_name = self.name(member);
            let part = own_name.clone().unwrap_or_else(|| index.to_string());
            let first_bit = number(member, dw::DW_AT_data_bit_offset).unwrap_or(0);
            fields.push(Field {
                name: own_name.unwrap_or_default(),
                offset: number(member, dw::DW_AT_data_member_location).unwrap_or(first_bit / 8),
                ty: self.type_of(member, &format!("{name}_{part}"))?,
                bits: number(member, dw::DW_AT_bit_size),
            });
        }
        let is_union = entry.tag() == dw::DW_TAG_union_type;
        let record = Record { is_union, bytes, align: self.natural_align(entry)?, fields };
        self.found.interface.types.insert(name, Definition::Record(record));
        Ok(ty)
    }

    /// A type's alignment, which C compilers state only where the source does. A record whose fields
    /// are not where their alignment would put them is packed.
    fn natural_align(&self, entry: &Entry<'data>) -> gimli::Result<u64> {
        if let Some(stated) = number(entry, dw::DW_AT_alignment) {
            return Ok(stated.max(1));
        }
        let bytes = number(entry, dw::DW_AT_byte_size);
        match entry.tag() {
            dw::DW_TAG_pointer_type => Ok(POINTER_BYTES),
            dw::DW_TAG_base_type | dw::DW_TAG_enumeration_type => Ok(bytes.unwrap_or(1).max(1)),
            dw::DW_TAG_structure_type | dw::DW_TAG_union_type => {
                let mut most = 1;
                for member in
                    self.children(entry)?.iter().filter(|it| it.tag() == dw::DW_TAG_member)
                {
                    let align = self.natural_align(member)?;
                    let offset = number(member, dw::DW_AT_data_member_location).unwrap_or(0);
                    if !offset.is_multiple_of(align) || !bytes.unwrap_or(0).is_multiple_of(align) {
                        return Ok(1);
                    }
                    most = most.max(align);
                }
                Ok(most)
            }
            _ => self.follow(entry, dw::DW_AT_type)?.map_or(Ok(1), |ty| self.natural_align(&ty)),
        }
    }

    /// An `Option` of a pointer is that pointer, with null for `None`.
    fn rust_enum(
        &mut self,
        name: &str,
        children: &[Entry<'data>],
        bytes: u64,
    ) -> gimli::Result<Type> {
        let some = children.iter().find(|child| self.name(child).as_deref() == Some("Some"));
        if let Some(some) = some.filter(|_| name.starts_with("Option<")) {
            let members = self.children(some)?;
            if let Some(value) = members.iter().find(|it| it.tag() == dw::DW_TAG_member) {
                let ty = self.type_of(value, "")?;
                if self.found.interface.size_of(&ty) == bytes {
                    return Ok(ty);
                }
            }
        }
        Ok(Type::Foreign(bytes))
    }

    fn is_in_header(&mut self, entry: &Entry<'data>) -> bool {
        let Some(file) = self.file(entry).filter(|_| !self.is_rust) else { return false };
        let folder = self.unit.comp_dir.map(|it| it.to_string_lossy()).unwrap_or_default();
        let path = Path::new(&*folder).join(file);
        *self.public_files.entry(path).or_insert_with_key(|path| (self.is_public)(path))
    }

    /// The file that declares `entry`, from the compiler's folder.
    fn file(&self, entry: &Entry<'data>) -> Option<PathBuf> {
        let AttributeValue::FileIndex(index) = entry.attr_value(dw::DW_AT_decl_file)? else {
            return None;
        };
        let header = self.unit.line_program.as_ref()?.header();
        let file = header.file(index)?;
        let text = |value| Some(self.unit.attr_string(value).ok()?.to_string_lossy().into_owned());
        let folder = file.directory(header).filter(|_| file.directory_index() > 0).and_then(text);
        Some(Path::new(&folder.unwrap_or_default()).join(text(file.path_name())?))
    }

    fn children(&self, parent: &Entry<'data>) -> gimli::Result<Vec<Entry<'data>>> {
        let mut tree = self.unit.entries_tree(Some(parent.offset()))?;
        let mut nodes = tree.root()?.children();
        let mut children = Vec::new();
        while let Some(node) = nodes.next()? {
            children.push(node.entry().clone());
        }
        Ok(children)
    }

    fn follow(&self, entry: &Entry<'data>, link: DwAt) -> gimli::Result<Option<Entry<'data>>> {
        match entry.attr_value(link) {
            Some(AttributeValue::UnitRef(offset)) => self.unit.entry(offset).map(Some),
            _ => Ok(None),
        }
    }

    fn name(&self, entry: &Entry<'data>) -> Option<String> {
        self.text(entry, dw::DW_AT_name)
    }

    fn text(&self, entry: &Entry<'data>, attribute: DwAt) -> Option<String> {
        let text = self.unit.attr_string(entry.attr_value(attribute)?).ok()?;
        Some(text.to_string_lossy().into_owned())
    }
}

fn number(entry: &Entry<'_>, attribute: DwAt) -> Option<u64> {
    entry.attr(attribute)?.udata_value()
}

fn rust_integer(c_name: &str) -> Option<&'static str> {
    INTEGERS.iter().find(|(name, _)| *name == c_name).map(|(_, rust)| *rust)
}

//! The items of a crate by name, and the types that their declarations spell.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ra_ap_syntax::ast::{self, HasGenericArgs, HasName};
use ra_ap_syntax::{AstNode, SmolStr, SyntaxKind, SyntaxNode};
use rustc_hash::FxHashMap as HashMap;

use super::{Signature, Ty};
use crate::rust::outline::owner;
use crate::rust::source::{Parsed, is_export, symbol};

type Names = HashMap<SmolStr, SyntaxNode>;

/// One file.
pub(crate) struct Unit {
    pub path: String,
    pub text: Arc<str>,
    pub root: SyntaxNode,
    /// The types declared here, outside functions.
    pub types: Names,
    /// The functions, statics and constants. A method is under `Type::name`.
    pub values: Names,
    /// For each name that a `use` brings in, the module just before it in the path.
    pub imports: HashMap<SmolStr, SmolStr>,
}

pub(crate) struct Items {
    pub units: Vec<Unit>,
    pub(super) macros: Names,
    /// The functions and statics that have a symbol of their own, by that symbol.
    pub(super) exports: HashMap<String, SyntaxNode>,
    pub(super) unknown: Ty,
    declared: RefCell<HashMap<SyntaxNode, Ty>>,
    fields: RefCell<HashMap<SyntaxNode, HashMap<SmolStr, SyntaxNode>>>,
}

impl Items {
    pub(super) fn new(parsed: &[Parsed]) -> Self {
        let mut macros = Names::default();
        let units = parsed.iter().map(|Parsed { path, text, tree }| {
            let (path, text, root) = (path.clone(), Arc::clone(text), tree.syntax_node());
            let (types, values, imports) = Default::default();
            let mut unit = Unit { path, text, root: root.clone(), types, values, imports };
            unit.collect(&root, &mut macros);
            unit
        });
        let units: Vec<Unit> = units.collect();
        let values = units.iter().flat_map(|unit| unit.values.values());
        let exports = values
            .filter(|item| item.children().filter_map(ast::Attr::cast).any(|it| is_export(&it)))
            .filter_map(|item| Some((symbol(item)?, item.clone())))
            .collect();
        let (declared, fields) = Default::default();
        Self { units, macros, exports, unknown: Ty::Unknown, declared, fields }
    }

    /// The file that holds a node; `None` inside a macro's expansion.
    pub(crate) fn unit_of(&self, node: &SyntaxNode) -> Option<&Unit> {
        let root = node.ancestors().last()?;
        self.units.iter().find(|unit| unit.root == root)
    }

    /// The function, static or constant that `path` names in `unit`.
    pub(super) fn value(&self, unit: &Unit, path: &ast::Path) -> Option<SyntaxNode> {
        let (qualifier, name) = last_two(path)?;
        let method = qualifier.as_ref().and_then(|owner| self.method(owner, &name));
        method.or_else(|| self.find(unit, qualifier, &name, |unit| &unit.values))
    }

    pub(super) fn method(&self, owner: &str, name: &str) -> Option<SyntaxNode> {
        let key = format!("{owner}::{name}");
        self.units.iter().find_map(|unit| unit.values.get(key.as_str())).cloned()
    }

    /// The type of a function, static, constant or field, or the type that an alias stands for.
    pub(crate) fn declared(&self, declaration: &SyntaxNode) -> Ty {
        if let Some(known) = self.declared.borrow().get(declaration) {
            return known.clone();
        }
        // A cycle of aliases finds this entry and stops.
        self.declared.borrow_mut().insert(declaration.clone(), Ty::Unknown);
        let Some(unit) = self.unit_of(declaration) else { return Ty::Unknown };
        let ty = match (declaration.kind(), declaration.children().find_map(ast::Type::cast)) {
            (SyntaxKind::FN, _) => self.signature(unit, declaration),
            (_, Some(ty)) => self.lower(unit, &ty),
            (_, None) => Ty::Declared(declaration.clone()),
        };
        self.declared.borrow_mut().insert(declaration.clone(), ty.clone());
        ty
    }

    pub(crate) fn field(&self, of: &Ty, name: &str) -> Ty {
        let field = match of {
            Ty::Tuple(parts) => {
                name.parse().ok().and_then(|index: usize| parts.get(index)).cloned()
            }
            Ty::Declared(record) => {
                let mut fields = self.fields.borrow_mut();
                let fields = fields.entry(record.clone()).or_insert_with(|| fields_of(record));
                fields.get(name).map(|field| self.declared(field))
            }
            _ => None,
        };
        field.unwrap_or(Ty::Unknown)
    }

    /// What a type written in `unit` means.
    pub(crate) fn lower(&self, unit: &Unit, ty: &ast::Type) -> Ty {
        let inner = |ty: Option<ast::Type>| ty.map_or(Ty::Unknown, |ty| self.lower(unit, &ty));
        match ty {
            ast::Type::PtrType(ty) => Ty::pointer(ty.mut_token().is_some(), inner(ty.ty())),
            ast::Type::RefType(ty) => Ty::reference(ty.mut_token().is_some(), inner(ty.ty())),
            ast::Type::ArrayType(ty) => {
                let length = ty.const_arg().and_then(|length| length.to_string().parse().ok());
                Ty::Array { of: Rc::new(inner(ty.ty())), length }
            }
            ast::Type::SliceType(ty) => Ty::Array { of: Rc::new(inner(ty.ty())), length: None },
            ast::Type::TupleType(ty) => Ty::Tuple(ty.fields().map(|ty| inner(Some(ty))).collect()),
            ast::Type::ParenType(ty) => inner(ty.ty()),
            ast::Type::NeverType(_) => Ty::Never,
            ast::Type::FnPtrType(ty) => self.signature(unit, ty.syntax()),
            ast::Type::PathType(ty) => {
                ty.path().map_or(Ty::Unknown, |path| self.named(unit, &path))
            }
            _ => Ty::Unknown,
        }
    }

    pub(super) fn named(&self, unit: &Unit, path: &ast::Path) -> Ty {
        let Some((qualifier, name)) = last_two(path) else { return Ty::Unknown };
        if name == "Self" {
            let owner = path.syntax().ancestors().find_map(ast::Impl::cast);
            let ty = owner.and_then(|owner| owner.self_ty());
            let ty = ty
                .filter(|ty| !ty.syntax().text_range().contains_range(path.syntax().text_range()));
            return ty.map_or(Ty::Unknown, |ty| self.lower(unit, &ty));
        }
        let is_shadowed = qualifier.is_none() && unit.types.contains_key(&name);
        if let Some(primitive) = Ty::primitive(&name).filter(|_| !is_shadowed) {
            return primitive;
        }
        match self.find(unit, qualifier, &name, |unit| &unit.types) {
            Some(declaration) => self.declared(&declaration),
            None => Ty::Named(name, self.arguments(unit, path.segment()).into()),
        }
    }

    /// The types between `<` and `>`.
    pub(super) fn arguments(&self, unit: &Unit, owner: Option<impl HasGenericArgs>) -> Vec<Ty> {
        let list = owner.and_then(|owner| owner.generic_arg_list());
        let types = list.iter().flat_map(|list| list.generic_args()).filter_map(|it| match it {
            ast::GenericArg::TypeArg(argument) => argument.ty(),
            _ => None,
        });
        types.map(|ty| self.lower(unit, &ty)).collect()
    }

    fn signature(&self, unit: &Unit, function: &SyntaxNode) -> Ty {
        let list = function.children().find_map(ast::ParamList::cast);
        let parameters = list.iter().flat_map(ast::ParamList::params).filter_map(|it| it.ty());
        let result = function.children().find_map(ast::RetType::cast).and_then(|it| it.ty());
        Ty::Function(Rc::new(Signature {
            parameters: parameters.map(|ty| self.lower(unit, &ty)).collect(),
            result: result.map_or_else(Ty::unit, |ty| self.lower(unit, &ty)),
        }))
    }

    /// Looks in the module that the path or an import names; failing those, in the file itself and
    /// then, for the sake of `use …::*`, anywhere.
    fn find(
        &self,
        unit: &Unit,
        qualifier: Option<SmolStr>,
        name: &str,
        names: fn(&Unit) -> &Names,
    ) -> Option<SyntaxNode> {
        let own = names(unit).get(name);
        let module = qualifier.as_ref().or(unit.imports.get(name).filter(|_| own.is_none()));
        let mut candidates = self.units.iter().filter(|other| match module.map(SmolStr::as_str) {
            None | Some("crate" | "super" | "self") => true,
            Some(module) => other.module() == module,
        });
        let own = own.filter(|_| qualifier.is_none());
        own.or_else(|| candidates.find_map(|other| names(other).get(name))).cloned()
    }
}

impl Unit {
    /// The last part of the file's module path.
    pub(crate) fn module(&self) -> &str {
        let path = self.path.trim_end_matches(".rs").trim_end_matches("/mod");
        path.rsplit('/').next().unwrap_or(path)
    }

    fn collect(&mut self, parent: &SyntaxNode, macros: &mut Names) {
        use SyntaxKind::*;
        for node in parent.children() {
            let name = || node.children().find_map(ast::Name::cast).map(|name| name.text().into());
            match node.kind() {
                STRUCT | UNION | ENUM | TYPE_ALIAS => {
                    self.types.extend(name().zip(Some(node.clone())))
                }
                FN | STATIC | CONST => {
                    let owner = ast::Fn::cast(node.clone()).and_then(|function| owner(&function));
                    let name = name().map(|name: SmolStr| match owner {
                        Some(owner) => format!("{owner}::{name}").into(),
                        None => name,
                    });
                    self.values.extend(name.zip(Some(node.clone())));
                }
                MACRO_RULES => macros.extend(name().zip(Some(node.clone()))),
                USE => self.imports.extend(node.descendants().filter_map(import)),
                MODULE | ITEM_LIST | IMPL | ASSOC_ITEM_LIST | EXTERN_BLOCK | EXTERN_ITEM_LIST => {
                    self.collect(&node, macros);
                }
                _ => {}
            }
        }
    }
}

/// For the leaf `b` of `use a::{b}`, that is `(b, a)`.
fn import(node: SyntaxNode) -> Option<(SmolStr, SmolStr)> {
    let tree = ast::UseTree::cast(node).filter(|tree| tree.use_tree_list().is_none())?;
    let (qualifier, name) = last_two(&tree.path()?)?;
    let outer = || {
        let parent = tree.syntax().ancestors().skip(1).find_map(ast::UseTree::cast)?;
        Some(last_two(&parent.path()?)?.1)
    };
    Some((name, qualifier.or_else(outer)?))
}

/// The last segment of a path, and the one before it.
pub(crate) fn last_two(path: &ast::Path) -> Option<(Option<SmolStr>, SmolStr)> {
    let name = |path: &ast::Path| Some(path.segment()?.name_ref()?.text().into());
    Some((path.qualifier().as_ref().and_then(name), name(path)?))
}

fn fields_of(record: &SyntaxNode) -> HashMap<SmolStr, SyntaxNode> {
    let fields = record
        .children()
        .flat_map(|list| list.children())
        .filter(|field| matches!(field.kind(), SyntaxKind::RECORD_FIELD | SyntaxKind::TUPLE_FIELD));
    let name = |index: usize, field: &SyntaxNode| {
        let name = ast::RecordField::cast(field.clone()).and_then(|field| field.name());
        name.map_or_else(|| index.to_string().into(), |name| name.text().into())
    };
    fields.enumerate().map(|(index, field)| (name(index, &field), field)).collect()
}

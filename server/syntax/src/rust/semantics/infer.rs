//! One pass over a file that gives each expression its type and each name its declaration.

use std::rc::Rc;

use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, Expr, HasArgList, HasName, LiteralKind, UnaryOp};
use ra_ap_syntax::{AstNode, SmolStr, SyntaxKind, SyntaxNode};

use super::items::last_two;
use super::{Facts, Int, Items, Ty, Unit, library};
use crate::rust::source::parse;

pub(super) fn file(items: &Items, unit: &Unit, facts: &mut Facts) {
    Inference { items, unit, facts, scope: Vec::new(), expanding: Vec::new() }.children(&unit.root);
}

struct Inference<'a> {
    items: &'a Items,
    unit: &'a Unit,
    facts: &'a mut Facts,
    /// The bindings and local items in sight, innermost last.
    scope: Vec<(SmolStr, SyntaxNode)>,
    /// The macros whose bodies are being read.
    expanding: Vec<SmolStr>,
}

impl Inference<'_> {
    /// Visits what is below `node`; bindings made there end with it.
    fn children(&mut self, node: &SyntaxNode) -> Ty {
        let depth = self.scope.len();
        if node.kind() == SyntaxKind::STMT_LIST {
            let blocks = node.children().filter(|child| child.kind() == SyntaxKind::EXTERN_BLOCK);
            let foreign = blocks.flat_map(|block| block.descendants());
            let items = node.children().chain(foreign).filter(|child| {
                matches!(child.kind(), SyntaxKind::FN | SyntaxKind::STATIC | SyntaxKind::CONST)
            });
            self.scope.extend(items.filter_map(|item| {
                Some((item.children().find_map(ast::Name::cast)?.text().into(), item))
            }));
        }
        let last = node.children().map(|child| self.visit(&child)).last();
        self.scope.truncate(depth);
        last.unwrap_or_else(Ty::unit)
    }

    fn visit(&mut self, node: &SyntaxNode) -> Ty {
        use SyntaxKind::*;
        if let Some(expression) = Expr::cast(node.clone()) {
            let ty = self.infer(&expression).unwrap_or(Ty::Unknown);
            self.facts.types.insert(node.clone(), ty.clone());
            return ty;
        }
        match node.kind() {
            LET_STMT | PARAM => self.declare(node),
            SELF_PARAM => self.declare_self(node),
            PARAM_LIST => node.children().for_each(|parameter| drop(self.visit(&parameter))),
            MACRO_CALL => return self.expand(node).unwrap_or(Ty::Unknown),
            STMT_LIST => return self.children(node),
            EXPR_STMT if self.children(node) == Ty::Never => return Ty::Never,
            EXTERN_ITEM_LIST => self.facts.foreign.extend(node.children()),
            EXPR_STMT | ATTR | USE | STRUCT | UNION | TYPE_ALIAS | MACRO_RULES => {}
            kind if ast::Pat::can_cast(kind) => self.bind(node, &Ty::Unknown),
            kind if ast::Type::can_cast(kind) => {}
            _ => drop(self.children(node)),
        }
        Ty::unit()
    }

    fn of(&mut self, node: Option<impl AstNode>) -> Ty {
        node.map_or(Ty::Unknown, |node| self.visit(node.syntax()))
    }

    fn infer(&mut self, expression: &Expr) -> Option<Ty> {
        Some(match expression {
            Expr::Literal(literal) => literal_type(literal)?,
            Expr::PathExpr(path) => self.path(path)?,
            Expr::ParenExpr(_) | Expr::BlockExpr(_) | Expr::MacroExpr(_) => {
                self.children(expression.syntax())
            }
            Expr::CastExpr(cast) => {
                self.of(cast.expr());
                self.items.lower(self.unit, &cast.ty()?)
            }
            Expr::PrefixExpr(prefix) => match (self.of(prefix.expr()), prefix.op_kind()?) {
                (operand, UnaryOp::Deref) => operand.target(),
                (operand, UnaryOp::Neg | UnaryOp::Not) => operand,
            },
            Expr::RefExpr(borrow) => {
                let make = if borrow.raw_token().is_some() { Ty::pointer } else { Ty::reference };
                make(borrow.mut_token().is_some(), self.of(borrow.expr()))
            }
            Expr::BinExpr(binary) => {
                operation(self.of(binary.lhs()), self.of(binary.rhs()), binary.op_kind()?)
            }
            Expr::FieldExpr(field) => {
                let of = self.of(field.expr()).autoderef();
                self.items.field(&of, field.name_ref()?.text())
            }
            Expr::IndexExpr(index) => match (self.of(index.base()), self.of(index.index())) {
                (base, Ty::Int(_) | Ty::AnyInt) => base.element(),
                _ => return None,
            },
            Expr::CallExpr(call) => self.call(call)?,
            Expr::MethodCallExpr(call) => self.method_call(call)?,
            Expr::IfExpr(branch) => {
                let depth = self.scope.len();
                let parts: Vec<Ty> = branch.syntax().children().map(|it| self.visit(&it)).collect();
                self.scope.truncate(depth);
                let [_, then, otherwise] = <[Ty; 3]>::try_from(parts).ok()?;
                then.join(otherwise)
            }
            Expr::MatchExpr(choice) => self.choice(choice)?,
            Expr::LetExpr(test) => {
                let ty = self.of(test.expr());
                self.bind(test.pat()?.syntax(), &ty);
                Ty::Bool
            }
            Expr::TupleExpr(tuple) => {
                Ty::Tuple(tuple.fields().map(|it| self.of(Some(it))).collect())
            }
            Expr::ArrayExpr(array) => {
                let elements: Vec<Ty> = array.exprs().map(|it| self.of(Some(it))).collect();
                Ty::Array { of: Rc::new(Ty::first(&elements)), length: None }
            }
            _ => {
                self.children(expression.syntax());
                match expression {
                    Expr::RecordExpr(record) => self.items.named(self.unit, &record.path()?),
                    Expr::ReturnExpr(_) | Expr::BreakExpr(_) | Expr::ContinueExpr(_) => Ty::Never,
                    _ => return None,
                }
            }
        })
    }

    fn path(&mut self, expression: &ast::PathExpr) -> Option<Ty> {
        let path = expression.path()?;
        let local = path.as_single_name_ref().and_then(|name| {
            let name = name.text();
            self.scope.iter().rev().find(|(bound, _)| *bound == *name).map(|(_, it)| it.clone())
        });
        let declaration = local.or_else(|| self.items.value(self.unit, &path))?;
        let bound = self.facts.types.get(&declaration).cloned();
        let ty = bound.unwrap_or_else(|| self.items.declared(&declaration));
        self.facts.declarations.insert(expression.syntax().clone(), declaration);
        Some(ty)
    }

    fn arguments(&mut self, call: &impl HasArgList) -> Vec<Ty> {
        call.arg_list().iter().flat_map(ast::ArgList::args).map(|it| self.of(Some(it))).collect()
    }

    fn call(&mut self, call: &ast::CallExpr) -> Option<Ty> {
        let (callee, arguments) = (self.of(call.expr()), self.arguments(call));
        if let Ty::Function(signature) = callee {
            return Some(signature.result.clone());
        }
        let Expr::PathExpr(callee) = call.expr()? else { return None };
        let path = callee.path()?;
        let generics = self.items.arguments(self.unit, path.segment());
        Some(match library::function(&last_two(&path)?.1, &generics, &arguments) {
            // A tuple struct's constructor.
            Ty::Unknown => Some(self.items.named(self.unit, &path))
                .filter(|ty| matches!(ty, Ty::Declared(_)))?,
            known => known,
        })
    }

    fn method_call(&mut self, call: &ast::MethodCallExpr) -> Option<Ty> {
        let (receiver, _) = (self.of(call.receiver()), self.arguments(call));
        let name = call.name_ref()?;
        if let Ty::Declared(owner) = receiver.autoderef()
            && let Some(owner) = owner.children().find_map(ast::Name::cast)
            && let Some(method) = self.items.method(owner.text(), name.text())
            && let Ty::Function(signature) = self.items.declared(&method)
        {
            self.facts.declarations.insert(call.syntax().clone(), method);
            return Some(signature.result.clone());
        }
        let generics = self.items.arguments(self.unit, Some(call.clone()));
        Some(library::method(&receiver, name.text(), &generics))
    }

    fn choice(&mut self, choice: &ast::MatchExpr) -> Option<Ty> {
        let subject = self.of(choice.expr());
        let arms = choice.match_arm_list()?.arms().map(|arm| {
            let depth = self.scope.len();
            if let Some(pattern) = arm.pat() {
                self.bind(pattern.syntax(), &subject);
            }
            self.of(arm.guard());
            let ty = self.of(arm.expr());
            self.scope.truncate(depth);
            ty
        });
        arms.reduce(Ty::join)
    }

    /// A `let` or a parameter.
    fn declare(&mut self, node: &SyntaxNode) {
        let value = self.of(node.children().find_map(Expr::cast));
        self.of(node.children().find_map(ast::LetElse::cast));
        let written = node.children().find_map(ast::Type::cast);
        let ty = written.map_or(value, |ty| self.items.lower(self.unit, &ty));
        if let Some(pattern) = node.children().find_map(ast::Pat::cast) {
            self.bind(pattern.syntax(), &ty);
        }
    }

    fn declare_self(&mut self, node: &SyntaxNode) {
        let owner = node.ancestors().find_map(ast::Impl::cast).and_then(|owner| owner.self_ty());
        let owner = owner.map_or(Ty::Unknown, |owner| self.items.lower(self.unit, &owner));
        let is_borrowed =
            ast::SelfParam::cast(node.clone()).and_then(|it| it.amp_token()).is_some();
        let ty = if is_borrowed { Ty::reference(true, owner) } else { owner };
        self.facts.types.insert(node.clone(), ty);
        self.scope.push(("self".into(), node.clone()));
    }

    fn bind(&mut self, pattern: &SyntaxNode, ty: &Ty) {
        if let Some(binding) = ast::IdentPat::cast(pattern.clone()) {
            let ty = match binding.ref_token() {
                Some(_) => Ty::reference(binding.mut_token().is_some(), ty.clone()),
                None => ty.clone(),
            };
            self.facts.types.insert(pattern.clone(), ty);
            self.scope.extend(binding.name().map(|name| (name.text().into(), pattern.clone())));
        }
        for (index, part) in
            pattern.children().filter(|it| it.kind() != SyntaxKind::PATH).enumerate()
        {
            let ty = match (pattern.kind(), ty) {
                (SyntaxKind::TUPLE_STRUCT_PAT, Ty::Named(name, _)) if name == "Option" => {
                    ty.element()
                }
                (SyntaxKind::TUPLE_PAT, _) => self.items.field(ty, &index.to_string()),
                (SyntaxKind::REF_PAT, _) => ty.target(),
                _ => Ty::Unknown,
            };
            self.bind(&part, &ty);
        }
    }

    /// Reads a macro's arguments as expressions or statements, and the body of a macro of the
    /// crate's own with `$name` as a plain name. That is no expansion, but it shows the same code.
    fn expand(&mut self, node: &SyntaxNode) -> Option<Ty> {
        let call = ast::MacroCall::cast(node.clone())?;
        let (_, name) = last_two(&call.path()?)?;
        let arguments = call.token_tree()?.to_string();
        let arguments = arguments.get(1..arguments.len().saturating_sub(1))?;
        let mut code = vec![match arguments.contains(';') && !arguments.contains('"') {
            true => arguments.to_owned(),
            false => format!("({arguments},)"),
        }];
        if let Some(definition) =
            self.items.macros.get(&name).filter(|_| !self.expanding.contains(&name))
        {
            let rules = definition.children().filter(|it| it.kind() == SyntaxKind::TOKEN_TREE);
            let bodies = rules.flat_map(|rules| rules.children().skip(1).step_by(2));
            code.extend(bodies.map(|body| body.to_string().replace('$', "")));
        }
        let blocks = code.iter().filter_map(|code| {
            let file = parse(&format!("fn f() {{ {code} }}"));
            file.syntax().descendants().find(|it| it.kind() == SyntaxKind::STMT_LIST)
        });
        let blocks: Vec<SyntaxNode> = blocks.collect();
        self.expanding.push(name.clone());
        let types: Vec<Ty> = blocks.iter().map(|block| self.children(block)).collect();
        self.expanding.pop();
        self.facts.expansions.insert(node.clone(), blocks);
        let first = self.items.field(types.first()?, "0");
        match name.as_str() {
            "addr_of" | "addr_of_mut" => Some(Ty::pointer(name == "addr_of_mut", first)),
            "panic" | "unreachable" => Some(Ty::Never),
            _ => None,
        }
    }
}

fn operation(left: Ty, right: Ty, operator: BinaryOp) -> Ty {
    let is_number = |ty: &Ty| {
        matches!(ty, Ty::Int(_) | Ty::Float { .. } | Ty::AnyInt | Ty::AnyFloat | Ty::Bool)
    };
    match operator {
        BinaryOp::LogicOp(_) | BinaryOp::CmpOp(_) => Ty::Bool,
        BinaryOp::Assignment { .. } => Ty::unit(),
        BinaryOp::ArithOp(_) if !is_number(&left) => Ty::Unknown,
        BinaryOp::ArithOp(ArithOp::Shl | ArithOp::Shr) => left,
        BinaryOp::ArithOp(_) => left.join(right),
    }
}

fn literal_type(literal: &ast::Literal) -> Option<Ty> {
    let borrowed = |ty| Ty::reference(false, ty);
    let named = |name: &str| Ty::Named(name.into(), Rc::new([]));
    Some(match literal.kind() {
        LiteralKind::IntNumber(number) => {
            number.suffix().map_or(Some(Ty::AnyInt), Ty::primitive)?
        }
        LiteralKind::FloatNumber(number) => {
            number.suffix().map_or(Some(Ty::AnyFloat), Ty::primitive)?
        }
        LiteralKind::ByteString(_) => {
            borrowed(Ty::Array { of: Rc::new(Ty::Int(Int::U8)), length: None })
        }
        LiteralKind::String(_) => borrowed(named("str")),
        LiteralKind::CString(_) => borrowed(named("CStr")),
        LiteralKind::Char(_) => Ty::Char,
        LiteralKind::Byte(_) => Ty::Int(Int::U8),
        LiteralKind::Bool(_) => Ty::Bool,
    })
}

//! Casts that change nothing. Every rewrite here keeps the type and the value of the expression
//! that it replaces, so any number of them can be made at once.
//!
//! A cast that does convert stays an `as`: respelling it as `.cast()` or `from` would lower the
//! count and change nothing.

use ra_ap_syntax::ast::{self, BinaryOp, CmpOp, Expr, LiteralKind};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::Edit;
use super::constants::{literal, spell, value};
use super::context::{Access, Context, bare, is_null};
use crate::rust::semantics::{Int, Ty};

pub(super) fn simplify(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let expression = Expr::cast(node.clone())?;
    let text = match &expression {
        Expr::CastExpr(cast) => {
            let cast = Cast::new(context, &cast.clone().into())?;
            let rules = [
                Cast::constant,
                Cast::null,
                Cast::string,
                Cast::needless,
                Cast::function,
                Cast::branches,
                Cast::detour,
            ];
            rules.into_iter().find_map(|rule| rule(&cast))?
        }
        Expr::BinExpr(binary) => comparison(context, binary)?,
        _ => return None,
    };
    Some(vec![Edit::replace(&expression, text)])
}

/// `operand as written`.
struct Cast<'a> {
    context: &'a Context,
    whole: Expr,
    operand: Expr,
    written: ast::Type,
    from: &'a Ty,
    to: &'a Ty,
}

impl<'a> Cast<'a> {
    fn new(context: &'a Context, expression: &Expr) -> Option<Self> {
        let whole = bare(expression.clone());
        let Expr::CastExpr(cast) = &whole else { return None };
        let (operand, written) = (cast.expr()?, cast.ty()?);
        let (from, to) = (context.ty(&operand), context.ty(&whole));
        Some(Self { context, whole, operand, written, from, to })
    }

    /// `-(1 as c_int) as c_long` is `-1i64`.
    fn constant(&self) -> Option<String> {
        let origin = literal(&self.whole)?;
        let is_character = matches!(origin.kind(), LiteralKind::Char(_) | LiteralKind::Byte(_));
        match *self.to {
            Ty::Int(int) => {
                let value = value(self.context, &self.whole)?;
                let is_plain = matches!(self.operand, Expr::Literal(_)) && int != Int::U8;
                let is_final = is_character && value != 0 && is_plain;
                spell(value, int, &self.written.to_string(), &origin).filter(|_| !is_final)
            }
            Ty::Float { bits } if !is_character => {
                let exact =
                    value(self.context, &self.operand).filter(|value| value.abs() < 1 << 24)?;
                Some(format!("({exact}.0f{bits})"))
            }
            _ => None,
        }
    }

    /// `0 as *mut T` and `null::<U>() as *mut T` are `null_mut::<T>()`.
    fn null(&self) -> Option<String> {
        let ast::Type::PtrType(pointer) = &self.written else { return None };
        let is_zero =
            literal(&self.operand).is_some() && value(self.context, &self.operand) == Some(0);
        let function = if pointer.mut_token().is_some() { "null_mut" } else { "null" };
        let target = pointer.ty().filter(|_| is_zero || is_null(&bare(self.operand.clone())))?;
        Some(format!("::core::ptr::{function}::<{target}>()"))
    }

    /// `b"a\0" as *const u8 as *const c_char` is `c"a".as_ptr()`, whose terminator cannot be lost.
    fn string(&self) -> Option<String> {
        let Expr::Literal(literal) = Cast::new(self.context, &self.operand)?.operand else {
            return None;
        };
        let LiteralKind::ByteString(string) = literal.kind() else { return None };
        let bytes = string.value().ok()?;
        let is_c_string = bytes.iter().position(|&byte| byte == 0)? == bytes.len() - 1;
        let is_wanted = *self.to == Ty::pointer(false, Ty::primitive("c_char")?);
        let text = literal.to_string();
        let body = text.strip_prefix('b')?.strip_suffix("\\0\"")?;
        (is_c_string && is_wanted && self.context.has_c_strings)
            .then(|| format!("c{body}\".as_ptr()"))
    }

    /// A cast to the type that the operand has, or is coerced to anyway.
    fn needless(&self) -> Option<String> {
        let coerces = match (self.from, self.to) {
            (
                Ty::Pointer { mutable, to: from } | Ty::Reference { mutable, to: from },
                Ty::Pointer { mutable: wanted, to },
            ) => from == to && mutable >= wanted && self.is_coerced(),
            _ => false,
        };
        // `&mut (x as T)` borrows a copy, and `&mut x` does not.
        let is_value = self.context.access(&self.whole) == Access::Read;
        let is_same = self.from == self.to && !matches!(self.to, Ty::Reference { .. });
        (self.to.is_exact() && is_value && (is_same || coerces)).then(|| self.operand.to_string())
    }

    /// A function becomes a function pointer by itself where one is demanded.
    fn function(&self) -> Option<String> {
        self.context.semantics.declaration::<ast::Fn>(&self.operand)?;
        (matches!(self.to, Ty::Function(_)) && self.is_coerced()).then(|| self.operand.to_string())
    }

    /// Branches are coerced to one another before they are to the type that is demanded of them.
    fn is_coerced(&self) -> bool {
        let node = self.whole.syntax();
        let is_branch = node.parent().is_some_and(|it| ast::StmtList::can_cast(it.kind()));
        !is_branch && self.context.demanded(node).as_ref() == Some(self.to)
    }

    /// `(if c { a as A } else { b as A }) as B` casts in its branches, where the two casts can meet.
    fn branches(&self) -> Option<String> {
        let Expr::IfExpr(choice) = bare(self.operand.clone()) else { return None };
        let branch = |block: Option<ast::BlockExpr>| {
            let list = block?.stmt_list().filter(|list| list.statements().next().is_none())?;
            let Expr::CastExpr(value) = list.tail_expr()? else { return None };
            Some(format!("{{ {value} as {} }}", self.written))
        };
        let ast::ElseBranch::Block(otherwise) = choice.else_branch()? else { return None };
        let (then, otherwise) = (branch(choice.then_branch())?, branch(Some(otherwise))?);
        self.to.int()?;
        Some(format!("(if {} {then} else {otherwise})", choice.condition()?))
    }

    /// `x as A as B` is `x as B` if nothing that `B` keeps is lost or made up in `A`.
    fn detour(&self) -> Option<String> {
        let first = Cast::new(self.context, &self.operand)?;
        let is_direct = match (first.from, first.to, self.to) {
            (Ty::Pointer { .. }, Ty::Pointer { .. }, Ty::Pointer { .. }) => true,
            (Ty::Pointer { .. }, Ty::Int(int), Ty::Pointer { .. }) => int.bits() >= usize::BITS,
            (Ty::Bool, Ty::Int(_), Ty::Int(_)) => true,
            (Ty::Int(_), Ty::Int(middle), Ty::Int(last)) if last.bits() <= middle.bits() => true,
            (Ty::Int(_), Ty::Int(_), Ty::Int(_) | Ty::Float { .. }) => first.keeps_value(),
            _ => false,
        };
        is_direct.then(|| format!("{} as {}", first.operand, self.written))
    }

    fn keeps_value(&self) -> bool {
        let (Ty::Int(from), Ty::Int(to)) = (self.from, self.to) else { return false };
        to.contains(*from)
            || value(self.context, &self.operand).is_some_and(|value| to.holds(value))
    }
}

/// C widens both sides of a comparison to `int`, and its truth values too. Rust need not.
fn comparison(context: &Context, binary: &ast::BinExpr) -> Option<String> {
    let BinaryOp::CmpOp(operator) = binary.op_kind()? else { return None };
    let (left, right, sign) = (binary.lhs()?, binary.rhs()?, binary.op_token()?);
    let constant = literal(&right).zip(value(context, &right));
    // c2rust spells `true` as `1 != 0`, or as `true_0 != 0` if the C said so.
    let is_truth = literal(&left).is_some() || ["true_0", "false_0"].contains(&&*left.to_string());
    if let (CmpOp::Eq { negated }, Some((_, 0)), true) = (operator, &constant, is_truth) {
        return Some(((value(context, &left)? != 0) == negated).to_string());
    }
    let widened = Cast::new(context, &left)?;
    let narrow = &widened.operand;
    if let (Ty::Bool, CmpOp::Eq { negated }, Some((_, 0))) = (widened.from, operator, &constant) {
        return Some(format!("({}({narrow}))", if negated { "" } else { "!" }));
    }
    if let Some((origin, value)) = constant.filter(|_| widened.keeps_value()) {
        let int = widened.from.int()?;
        let name = if context.names_c_char(binary, int) { "c_char" } else { int.name() };
        return Some(format!("({narrow}) {sign} {}", spell(value, int, name, &origin)?));
    }
    let other = Cast::new(context, &right).filter(|other| other.from == widened.from)?;
    let are_exact = widened.keeps_value() && other.keeps_value() || *widened.from == Ty::Bool;
    are_exact.then(|| format!("({narrow}) {sign} ({})", other.operand))
}

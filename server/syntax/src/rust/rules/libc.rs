//! Calls into the C library that `std` can make safely, with the same result for every input.
//!
//! `sqrt`, `pow` and their kin set `errno`, and most of `ctype.h` follows the locale, so those are
//! replaced only in a crate that never looks at the one or sets the other.

use ra_ap_syntax::ast::{self, ArithOp, BinaryOp, CmpOp, Expr};
use ra_ap_syntax::{AstNode, SyntaxNode};

use super::Edit;
use super::constants::value;
use super::context::{Context, arguments, bare, dereferenced};
use super::pointers::offset;

/// The functions that read or print `errno`.
const ERRNO_READERS: &[&str] = &["__errno_location", "perror", "err", "warn", "verr", "vwarn"];

pub(super) fn replace_call(context: &Context, node: &SyntaxNode) -> Option<Vec<Edit>> {
    let expression = Expr::cast(node.clone())?;
    let text = match &expression {
        Expr::CallExpr(call) => function(context, call)?,
        Expr::BinExpr(test) => character_class(context, test)?,
        _ => return None,
    };
    Some(vec![Edit::replace(&expression, text)])
}

fn function(context: &Context, call: &ast::CallExpr) -> Option<String> {
    let name = context.foreign_callee(call)?;
    let reads_errno = ERRNO_READERS.iter().any(|reader| context.foreign.contains(*reader));
    let path = match name.as_str() {
        "exit" => "::std::process::exit".to_owned(),
        "abort" => "::std::process::abort".to_owned(),
        "abs" => "i32::wrapping_abs".to_owned(),
        "llabs" => "i64::wrapping_abs".to_owned(),
        "fabs" => "f64::abs".to_owned(),
        "floor" | "ceil" | "trunc" | "round" | "copysign" => format!("f64::{name}"),
        "sqrt" | "sin" | "cos" | "tan" | "exp" | "atan2" if !reads_errno => format!("f64::{name}"),
        "log" if !reads_errno => "f64::ln".to_owned(),
        "pow" if !reads_errno => "f64::powf".to_owned(),
        _ => return None,
    };
    let arguments: Vec<String> = arguments(call).iter().map(Expr::to_string).collect();
    Some(format!("{path}({})", arguments.join(", ")))
}

/// glibc's `isdigit(c)` is `*(*__ctype_b_loc()).offset(c) & _ISdigit != 0`. Its table runs from
/// -128 to 255 and holds nothing outside ASCII, so `c as u8` loses nothing.
fn character_class(context: &Context, test: &ast::BinExpr) -> Option<String> {
    let BinaryOp::CmpOp(CmpOp::Eq { negated }) = test.op_kind()? else { return None };
    let Expr::BinExpr(mask) = bare(test.lhs()?) else { return None };
    if mask.op_kind()? != BinaryOp::ArithOp(ArithOp::BitAnd) || value(context, &test.rhs()?)? != 0 {
        return None;
    }
    let (table, character) = offset(context, &dereferenced(uncast(mask.lhs()?)?)?)?;
    let Expr::CallExpr(locate) = dereferenced(table)? else { return None };
    context.foreign_callee(&locate).filter(|name| name == "__ctype_b_loc")?;

    let byte = format!("(({character}) as u8)");
    let is = |class| format!("{byte}.is_ascii_{class}()");
    let holds = match uncast(mask.rhs()?)?.to_string().as_str() {
        "_ISdigit" => is("digit"),
        "_ISxdigit" => is("hexdigit"),
        _ if context.foreign.contains("setlocale") || context.foreign.contains("uselocale") => {
            return None;
        }
        "_ISalpha" => is("alphabetic"),
        "_ISalnum" => is("alphanumeric"),
        "_ISupper" => is("uppercase"),
        "_ISlower" => is("lowercase"),
        "_ISpunct" => is("punctuation"),
        "_ISgraph" => is("graphic"),
        "_IScntrl" => is("control"),
        // `is_ascii_whitespace` leaves out the vertical tab.
        "_ISspace" => format!("b\" \\t\\n\\x0b\\x0c\\r\".contains(&{byte})"),
        _ => return None,
    };
    Some(if negated { holds } else { format!("!{holds}") })
}

fn uncast(expression: Expr) -> Option<Expr> {
    match bare(expression) {
        Expr::CastExpr(cast) => uncast(cast.expr()?),
        other => Some(other),
    }
}

step {"level":"FL0","stage":"design","before":"bbd52023c3b9330bd7e038170312d008","reply":{"report":{"status":"done","message":"Values are an enum over Rc, with no pool. setjmp becomes Result. The C's one Node becomes Expr and Stmt. The builtin native uses dlsym, and will need a decision."}}}
file ".gitignore"
@@ -0,0 +1 @@
+/target
file "Cargo.toml"
@@ -0,0 +1,11 @@
+[package]
+name = "skiff"
+version = "0.1.0"
+edition = "2024"
+
+[dependencies]
+
+[lints.rust]
+unsafe_code = "forbid"
+
+[workspace]
file "DESIGN.md"
@@ -0,0 +1,39 @@
+# Design
+
+skiff reads a script and runs it one top-level statement at a time, so output can precede a syntax error.
+
+## Data and ownership
+
+- `Value` is an enum. Strings are `Rc<[u8]>`: any bytes, immutable. Lists, closures and scopes are `Rc`, and compare by
+  identity. Cycles leak, as in the C. The C's pool of temporaries exists only because of `longjmp`, and has no counterpart.
+- The C's one `Node` becomes `Expr` and `Stmt`. A function's code is an `Rc`, since closures outlive their statement.
+- A scope is a short list of bindings, searched from the newest, and a link to its parent.
+- There is no global state: the `Lexer`, the `Parser` and the `Interpreter` own what the C keeps in statics.
+
+## Errors
+
+`setjmp` and `longjmp` become `Result`. A `Raised` is a runtime error or a thrown value, and `try` is a `match` on it. A
+`SyntaxError` is a type of its own because nothing catches it. Only `main` exits.
+
+## Modules
+
+| Module | Job |
+|---|---|
+| `lexer`, `parser`, `syntax` | Bytes to tokens, tokens to trees, and the trees |
+| `value`, `scope` | What a script computes with |
+| `eval` | Runs trees |
+| `builtins` | The built-in functions |
+| `error` | What goes wrong, and the exit status for it |
+| `kit` | C's `printf`, `strtod` and stdout |
+
+## Behaviour to keep
+
+- The line blamed for an error is the last that evaluation set: a node sets its own, and sets it again after each operand.
+- A syntax error is blamed on the last token that was read, and tokens are read only on demand.
+- Nesting is limited to 48 twice over: the parser's recursion, and each tree's height, checked as a child is added.
+- Numbers print as `%.14g`, NaN without its sign; an index out of range prints as `%g`.
+- Strings and lists end at 2^24 items; lists print 8 deep; calls nest 200 deep; names in errors are cut at 40 bytes.
+
+## What safe Rust cannot do
+
+`native` calls any function of libm by name, through `dlsym`. That needs a person's decision.
file "src/main.rs"
@@ -0,0 +1 @@
+fn main() {}
step {"level":"FL0","stage":"translate","before":"d6c1b21f87a368a6c417496299760477","reply":{"report":{"status":"done","message":"Ported the lexer, print, string literals and the error paths."}}}
file "rustfmt.toml"
@@ -0,0 +1 @@
+use_small_heuristics = "Max"
file "src/error.rs"
@@ -0,0 +1,57 @@
+//! What goes wrong, and how the program ends for it.
+
+use crate::kit::ctype::until_nul;
+use crate::kit::stdio;
+
+/// The result of running some of a script.
+pub type Outcome<T> = Result<T, Raised>;
+
+/// What interrupts a running script.
+pub enum Raised {
+    Error(String),
+}
+
+impl Raised {
+    #[doc(alias = "runtime_error")]
+    pub fn error(message: impl Into<String>) -> Self {
+        Self::Error(message.into())
+    }
+
+    pub fn uncaught(self, line: u32) -> Fatal {
+        match self {
+            Self::Error(message) => {
+                Fatal { status: 4, line, label: "error", message: message.into() }
+            }
+        }
+    }
+}
+
+pub struct SyntaxError {
+    pub line: u32,
+    pub message: &'static str,
+}
+
+/// An error that ends the program.
+pub struct Fatal {
+    status: i32,
+    line: u32,
+    label: &'static str,
+    message: Vec<u8>,
+}
+
+impl Fatal {
+    /// Prints the error, and returns the exit status.
+    #[doc(alias = "die")]
+    pub fn report(self) -> i32 {
+        let heading = format!("line {}: {}: ", self.line, self.label);
+        stdio::flush();
+        stdio::err([heading.as_bytes(), until_nul(&self.message), b"\n"].concat());
+        self.status
+    }
+}
+
+impl From<SyntaxError> for Fatal {
+    fn from(SyntaxError { line, message }: SyntaxError) -> Self {
+        Self { status: 3, line, label: "syntax error", message: message.into() }
+    }
+}
file "src/eval/expression.rs"
@@ -0,0 +1,23 @@
+//! Evaluating expressions.
+
+use super::Interpreter;
+use crate::error::Outcome;
+use crate::syntax::{Expr, ExprKind};
+use crate::value::Value;
+
+impl Interpreter {
+    pub(super) fn evaluate(&mut self, expr: &Expr) -> Outcome<Value> {
+        let line = expr.line;
+        self.line = line;
+        match &expr.kind {
+            ExprKind::Literal(value) => Ok(value.clone()),
+        }
+    }
+
+    /// Evaluates a child, then points errors back at its parent's line.
+    pub(super) fn operand(&mut self, expr: &Expr, line: u32) -> Outcome<Value> {
+        let value = self.evaluate(expr)?;
+        self.line = line;
+        Ok(value)
+    }
+}
file "src/eval/mod.rs"
@@ -0,0 +1,42 @@
+//! The tree-walking interpreter: statements here, and expressions in [`expression`].
+
+mod expression;
+
+use crate::error::Outcome;
+use crate::kit::stdio;
+use crate::syntax::{Expr, Stmt};
+use crate::value::append;
+
+#[derive(Default)]
+pub struct Interpreter {
+    /// The line that an error is blamed on.
+    pub line: u32,
+}
+
+/// How a statement ended.
+pub enum Flow {
+    Next,
+}
+
+impl Interpreter {
+    pub fn execute(&mut self, statement: &Stmt) -> Outcome<Flow> {
+        match statement {
+            Stmt::Expr(expr) => drop(self.evaluate(expr)?),
+            Stmt::Print { line, items } => self.run_print(*line, items)?,
+        }
+        Ok(Flow::Next)
+    }
+
+    /// Writes nothing unless every item evaluates.
+    fn run_print(&mut self, line: u32, items: &[Expr]) -> Outcome<()> {
+        let mut text = Vec::new();
+        for (index, item) in items.iter().enumerate() {
+            let shown = self.operand(item, line)?.to_text()?;
+            append(&mut text, if index == 0 { "" } else { " " })?;
+            append(&mut text, shown)?;
+        }
+        text.push(b'\n');
+        stdio::out(text);
+        Ok(())
+    }
+}
file "src/kit/ctype.rs"
@@ -0,0 +1,29 @@
+//! `<ctype.h>` in the C locale.
+//!
+//! The other classes are `u8`'s own: `is_ascii_alphabetic`, `is_ascii_alphanumeric`,
+//! `is_ascii_control`, `is_ascii_digit`, `is_ascii_graphic`, `is_ascii_hexdigit`,
+//! `is_ascii_punctuation`, and the tests and conversions of case.
+
+/// Unlike `u8::is_ascii_whitespace`, this includes the vertical tab.
+#[allow(dead_code)]
+pub fn isspace(byte: u8) -> bool {
+    matches!(byte, b' ' | b'\t'..=b'\r')
+}
+
+/// A space or a tab.
+#[allow(dead_code)]
+pub fn isblank(byte: u8) -> bool {
+    matches!(byte, b' ' | b'\t')
+}
+
+/// Unlike `u8::is_ascii_graphic`, this includes the space.
+#[allow(dead_code)]
+pub fn isprint(byte: u8) -> bool {
+    matches!(byte, b' '..=b'~')
+}
+
+/// What `strlen`, `strcmp` and `%s` see of a buffer: the bytes before its first NUL.
+#[allow(dead_code)]
+pub fn until_nul(bytes: &[u8]) -> &[u8] {
+    &bytes[..bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len())]
+}
file "src/kit/mod.rs"
@@ -0,0 +1,5 @@
+//! C's behaviours in safe Rust, copied from Ferry's kit.
+
+pub mod ctype;
+pub mod stack;
+pub mod stdio;
file "src/kit/stack.rs"
@@ -0,0 +1,16 @@
+//! Room to recurse. Rust's frames are often larger than C's, so the usual 8 MiB is not enough.
+
+use std::{panic, thread};
+
+/// Address space only: a page costs memory once it is touched.
+const BYTES: usize = 512 << 20;
+
+/// Runs `main` on a large stack and returns its result.
+#[allow(dead_code)]
+pub fn run<T: Send>(main: impl FnOnce() -> T + Send) -> T {
+    thread::scope(|scope| {
+        let thread = thread::Builder::new().stack_size(BYTES).spawn_scoped(scope, main);
+        let ended = thread.expect("the system has room for one thread").join();
+        ended.unwrap_or_else(|payload| panic::resume_unwind(payload))
+    })
+}
file "src/kit/stdio.rs"
@@ -0,0 +1,104 @@
+//! Output that is buffered as glibc buffers it, so that it interleaves with stderr and with child
+//! processes just as the C's does.
+
+use std::fs::File;
+use std::io::{self, IsTerminal, Write};
+use std::os::fd::AsFd;
+use std::process;
+use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
+
+/// glibc's buffer for a pipe or a file.
+const BLOCK: usize = 4096;
+
+/// What a shell reports for a process that `SIGPIPE` killed. Safe Rust cannot raise the signal.
+const BROKEN_PIPE: i32 = 141;
+
+static STDOUT: LazyLock<Mutex<Stream>> = LazyLock::new(|| {
+    let descriptor = io::stdout().as_fd().try_clone_to_owned().expect("stdout is open");
+    Mutex::new(Stream::new(descriptor.into()))
+});
+
+/// `fwrite` to `stdout`. As in most C programs, an error goes unnoticed.
+#[allow(dead_code)]
+pub fn out(bytes: impl AsRef<[u8]>) {
+    let _ = stdout().write_all(bytes.as_ref());
+}
+
+/// `fwrite` to `stderr`, which has no buffer.
+#[allow(dead_code)]
+pub fn err(bytes: impl AsRef<[u8]>) {
+    let _ = io::stderr().write_all(bytes.as_ref());
+}
+
+/// `fflush(stdout)`.
+#[allow(dead_code)]
+pub fn flush() {
+    let _ = stdout().flush();
+}
+
+/// `exit`: flushes `stdout` first. Any other [`Stream`] must be flushed or dropped before.
+#[allow(dead_code)]
+pub fn exit(status: i32) -> ! {
+    flush();
+    process::exit(status)
+}
+
+/// `stdout` itself, for `write!` and for errors. Let go of it before calling anything above.
+#[allow(dead_code)]
+pub fn stdout() -> MutexGuard<'static, Stream> {
+    STDOUT.lock().unwrap_or_else(PoisonError::into_inner)
+}
+
+/// A `FILE` that is open for writing. Writing to a closed pipe ends the process.
+#[derive(Debug)]
+pub struct Stream {
+    file: File,
+    buffer: Vec<u8>,
+    by_line: bool,
+}
+
+impl Stream {
+    /// Buffers `file`: by line if it is a terminal, else by block.
+    pub fn new(file: File) -> Self {
+        Self { by_line: file.is_terminal(), file, buffer: Vec::new() }
+    }
+}
+
+impl Write for Stream {
+    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
+        // glibc has no room until it allocates its buffer, which it does on the first overflow.
+        let room = self.buffer.capacity().min(BLOCK) - self.buffer.len();
+        let (fits, rest) = bytes.split_at(room.min(bytes.len()));
+        self.buffer.extend_from_slice(fits);
+        if !rest.is_empty() {
+            self.flush()?;
+            let (blocks, tail) = rest.split_at(rest.len() - rest.len() % BLOCK);
+            send(&self.file, blocks)?;
+            self.buffer.reserve(BLOCK);
+            self.buffer.extend_from_slice(tail);
+        }
+        if self.by_line && bytes.contains(&b'\n') {
+            self.flush()?;
+        }
+        Ok(bytes.len())
+    }
+
+    fn flush(&mut self) -> io::Result<()> {
+        let sent = send(&self.file, &self.buffer);
+        self.buffer.clear();
+        sent
+    }
+}
+
+impl Drop for Stream {
+    fn drop(&mut self) {
+        let _ = self.flush();
+    }
+}
+
+fn send(mut file: &File, bytes: &[u8]) -> io::Result<()> {
+    match file.write_all(bytes) {
+        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(BROKEN_PIPE),
+        sent => sent,
+    }
+}
file "src/lexer.rs"
@@ -0,0 +1,117 @@
+//! Turns source text into tokens.
+
+use std::rc::Rc;
+
+use crate::error::SyntaxError;
+use crate::kit::ctype::isspace;
+
+#[derive(Clone, PartialEq)]
+pub enum Token {
+    End,
+    String(Rc<[u8]>),
+    Name(Rc<str>),
+    /// A keyword or punctuation, as it is spelled.
+    Symbol(&'static str),
+}
+
+const KEYWORDS: [&str; 20] = [
+    "print", "let", "nil", "true", "false", "and", "or", "not", "if", "else", "while", "break",
+    "continue", "fn", "return", "for", "in", "try", "catch", "throw",
+];
+
+/// Longest first.
+const PUNCTUATION: [&str; 20] = [
+    "==", "!=", "<=", ">=", ";", ",", "(", ")", "+", "-", "*", "/", "%", "=", "{", "}", "<", ">",
+    "[", "]",
+];
+
+pub struct Lexer<'a> {
+    rest: &'a [u8],
+    /// The line of the last token.
+    pub line: u32,
+}
+
+impl<'a> Lexer<'a> {
+    #[doc(alias = "lexer_start")]
+    pub fn new(source: &'a [u8]) -> Self {
+        Self { rest: source, line: 1 }
+    }
+
+    #[doc(alias = "lexer_next")]
+    pub fn next_token(&mut self) -> Result<Token, SyntaxError> {
+        self.skip_blanks();
+        match self.rest.first() {
+            None => Ok(Token::End),
+            Some(b'"') => self.scan_string(),
+            Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => Ok(self.scan_word()),
+            Some(_) => self.scan_punctuation(),
+        }
+    }
+
+    #[doc(alias = "lex_error", alias = "syntax_error")]
+    pub fn error(&self, message: &'static str) -> SyntaxError {
+        SyntaxError { line: self.line, message }
+    }
+
+    fn skip_blanks(&mut self) {
+        while let Some(&byte) = self.rest.first() {
+            if byte == b'#' {
+                self.take_while(|byte| byte != b'\n');
+            } else if isspace(byte) {
+                self.line += u32::from(byte == b'\n');
+                self.take(1);
+            } else {
+                break;
+            }
+        }
+    }
+
+    fn scan_string(&mut self) -> Result<Token, SyntaxError> {
+        let mut text = Vec::new();
+        self.take(1);
+        loop {
+            match self.rest.split_off_first() {
+                None | Some(b'\n') => return Err(self.error("unterminated string")),
+                Some(b'"') => return Ok(Token::String(text.into())),
+                Some(b'\\') => text.push(self.scan_escape()?),
+                Some(&byte) => text.push(byte),
+            }
+        }
+    }
+
+    fn scan_escape(&mut self) -> Result<u8, SyntaxError> {
+        match self.rest.split_off_first() {
+            Some(b'n') => Ok(b'\n'),
+            Some(b't') => Ok(b'\t'),
+            Some(b'0') => Ok(0),
+            Some(&byte @ (b'"' | b'\\')) => Ok(byte),
+            _ => Err(self.error("unknown escape")),
+        }
+    }
+
+    fn scan_word(&mut self) -> Token {
+        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
+        match KEYWORDS.into_iter().find(|keyword| keyword.as_bytes() == word) {
+            Some(keyword) => Token::Symbol(keyword),
+            None => Token::Name(String::from_utf8_lossy(word).into()),
+        }
+    }
+
+    fn scan_punctuation(&mut self) -> Result<Token, SyntaxError> {
+        let symbol =
+            PUNCTUATION.into_iter().find(|symbol| self.rest.starts_with(symbol.as_bytes()));
+        let symbol = symbol.ok_or_else(|| self.error("unexpected character"))?;
+        self.take(symbol.len());
+        Ok(Token::Symbol(symbol))
+    }
+
+    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
+        self.take(self.rest.iter().take_while(|&&byte| wanted(byte)).count())
+    }
+
+    fn take(&mut self, count: usize) -> &'a [u8] {
+        let (taken, rest) = self.rest.split_at(count);
+        self.rest = rest;
+        taken
+    }
+}
file "src/main.rs"
@@ -1 +1,47 @@
-fn main() {}
+//! skiff: runs a script, one top-level statement at a time.
+
+mod error;
+mod eval;
+mod kit;
+mod lexer;
+mod parser;
+mod syntax;
+mod value;
+
+use std::os::unix::ffi::OsStrExt;
+use std::{env, fs};
+
+use error::Fatal;
+use eval::Interpreter;
+use kit::{stack, stdio};
+use parser::Parser;
+
+const EXIT_USAGE: i32 = 2;
+
+fn main() {
+    stdio::exit(stack::run(start))
+}
+
+fn start() -> i32 {
+    let args: Vec<_> = env::args_os().collect();
+    let [_, path] = args.as_slice() else {
+        stdio::err("usage: skiff FILE\n");
+        return EXIT_USAGE;
+    };
+    let Ok(source) = fs::read_to_string(path) else {
+        stdio::err([b"skiff: cannot read ", path.as_bytes(), b"\n"].concat());
+        return EXIT_USAGE;
+    };
+    run(source.as_bytes()).map_or_else(Fatal::report, |()| 0)
+}
+
+fn run(source: &[u8]) -> Result<(), Fatal> {
+    let mut interpreter = Interpreter::default();
+    value::check_length(source.len()).map_err(|raised| raised.uncaught(0))?;
+    let mut parser = Parser::new(source);
+    while let Some(statement) = parser.next_statement()? {
+        let outcome = interpreter.execute(&statement);
+        outcome.map_err(|raised| raised.uncaught(interpreter.line))?;
+    }
+    Ok(())
+}
file "src/parser/expression.rs"
@@ -0,0 +1,50 @@
+//! Expressions, by precedence climbing.
+
+use super::{Node, Parsed, Parser, Result};
+use crate::lexer::Token;
+use crate::syntax::{Expr, ExprKind};
+use crate::value::Value;
+
+impl Node {
+    pub(super) fn expr(self, kind: ExprKind) -> Parsed<Expr> {
+        let line = self.line;
+        self.finish(Expr { line, kind })
+    }
+}
+
+impl Parser<'_> {
+    #[doc(alias = "parse_expression")]
+    pub(super) fn expression(&mut self) -> Result<Parsed<Expr>> {
+        self.nested(Self::operand)
+    }
+
+    /// Expressions separated by commas, and the closing token.
+    #[doc(alias = "parse_items")]
+    pub(super) fn items(
+        &mut self,
+        node: &mut Node,
+        closer: &'static str,
+        message: &'static str,
+    ) -> Result<Vec<Expr>> {
+        let mut items = Vec::new();
+        if self.accept(closer)? {
+            return Ok(items);
+        }
+        loop {
+            items.push(self.child(node, Self::expression)?);
+            if !self.accept(",")? {
+                return self.expect(closer, message).map(|()| items);
+            }
+        }
+    }
+
+    #[doc(alias = "parse_operand")]
+    fn operand(&mut self) -> Result<Parsed<Expr>> {
+        let kind = match self.peek()? {
+            Token::String(text) => ExprKind::Literal(Value::String(text)),
+            Token::Symbol("nil") => ExprKind::Literal(Value::Nil),
+            _ => return Err(self.lexer.error("expected an expression")),
+        };
+        Ok(self.take().expr(kind))
+    }
+}
file "src/parser/mod.rs"
@@ -0,0 +1,107 @@
+//! Turns tokens into trees. It reads ahead only on demand, so a statement runs before the next is
+//! scanned.
+
+mod expression;
+mod statement;
+
+use crate::error::SyntaxError;
+use crate::lexer::{Lexer, Token};
+use crate::syntax::Stmt;
+
+/// Bounds both the parser's recursion and the height of a tree.
+const MAX_NESTING: u32 = 48;
+
+type Result<T> = std::result::Result<T, SyntaxError>;
+
+pub struct Parser<'a> {
+    lexer: Lexer<'a>,
+    peeked: Option<Token>,
+    nesting: u32,
+}
+
+/// A finished tree, and its height.
+struct Parsed<T> {
+    tree: T,
+    height: u32,
+}
+
+/// A tree under construction.
+struct Node {
+    line: u32,
+    height: u32,
+}
+
+impl Node {
+    fn finish<T>(self, tree: T) -> Parsed<T> {
+        Parsed { tree, height: self.height }
+    }
+}
+
+impl<'a> Parser<'a> {
+    pub fn new(source: &'a [u8]) -> Self {
+        Self { lexer: Lexer::new(source), peeked: None, nesting: 0 }
+    }
+
+    #[doc(alias = "parse_next")]
+    pub fn next_statement(&mut self) -> Result<Option<Stmt>> {
+        if self.peek()? == Token::End {
+            return Ok(None);
+        }
+        Ok(Some(self.statement()?.tree))
+    }
+
+    fn peek(&mut self) -> Result<Token> {
+        let token = match self.peeked.take() {
+            Some(token) => token,
+            None => self.lexer.next_token()?,
+        };
+        Ok(self.peeked.insert(token).clone())
+    }
+
+    fn at(&mut self, symbol: &'static str) -> Result<bool> {
+        Ok(self.peek()? == Token::Symbol(symbol))
+    }
+
+    fn accept(&mut self, symbol: &'static str) -> Result<bool> {
+        let found = self.at(symbol)?;
+        if found {
+            self.peeked = None;
+        }
+        Ok(found)
+    }
+
+    fn expect(&mut self, symbol: &'static str, message: &'static str) -> Result<()> {
+        if self.accept(symbol)? { Ok(()) } else { Err(self.lexer.error(message)) }
+    }
+
+    /// Consumes the token that was peeked, and starts a tree on its line.
+    fn take(&mut self) -> Node {
+        self.peeked = None;
+        Node { line: self.lexer.line, height: 1 }
+    }
+
+    /// Parses a child of `node`.
+    #[doc(alias = "add")]
+    fn child<T>(
+        &mut self,
+        node: &mut Node,
+        parse: impl FnOnce(&mut Self) -> Result<Parsed<T>>,
+    ) -> Result<T> {
+        let child = parse(self)?;
+        node.height = node.height.max(child.height + 1);
+        self.check_nesting(node.height)?;
+        Ok(child.tree)
+    }
+
+    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
+        self.nesting += 1;
+        self.check_nesting(self.nesting)?;
+        let parsed = parse(self);
+        self.nesting -= 1;
+        parsed
+    }
+
+    fn check_nesting(&self, depth: u32) -> Result<()> {
+        if depth > MAX_NESTING { Err(self.lexer.error("nested too deeply")) } else { Ok(()) }
+    }
+}
file "src/parser/statement.rs"
@@ -0,0 +1,28 @@
+//! Statements.
+
+use super::{Parsed, Parser, Result};
+use crate::lexer::Token;
+use crate::syntax::Stmt;
+
+impl Parser<'_> {
+    #[doc(alias = "parse_statement", alias = "dispatch_statement")]
+    pub(super) fn statement(&mut self) -> Result<Parsed<Stmt>> {
+        self.nested(|parser| match parser.peek()? {
+            Token::Symbol("print") => parser.print(),
+            _ => {
+                let Parsed { tree, height } = parser.expression()?;
+                parser.terminated(Parsed { tree: Stmt::Expr(tree), height })
+            }
+        })
+    }
+
+    fn terminated(&mut self, statement: Parsed<Stmt>) -> Result<Parsed<Stmt>> {
+        self.expect(";", "expected ';'").map(|()| statement)
+    }
+
+    fn print(&mut self) -> Result<Parsed<Stmt>> {
+        let mut node = self.take();
+        let (line, items) = (node.line, self.items(&mut node, ";", "expected ';'")?);
+        Ok(node.finish(Stmt::Print { line, items }))
+    }
+}
file "src/syntax.rs"
@@ -0,0 +1,17 @@
+//! The trees that the parser makes and the interpreter runs.
+
+use crate::value::Value;
+
+pub struct Expr {
+    pub line: u32,
+    pub kind: ExprKind,
+}
+
+pub enum ExprKind {
+    Literal(Value),
+}
+
+pub enum Stmt {
+    Expr(Expr),
+    Print { line: u32, items: Vec<Expr> },
+}
file "src/value.rs"
@@ -0,0 +1,49 @@
+//! Values. What lives on the heap is reference counted, and cycles leak.
+
+use std::rc::Rc;
+
+use crate::error::{Outcome, Raised};
+
+/// The most bytes in a string.
+const MAX_LENGTH: usize = 1 << 24;
+
+#[derive(Clone)]
+pub enum Value {
+    Nil,
+    String(Rc<[u8]>),
+}
+
+impl Value {
+    pub fn type_name(&self) -> &'static str {
+        match self {
+            Self::Nil => "nil",
+            Self::String(_) => "string",
+        }
+    }
+
+    /// The value as `print` shows it.
+    #[doc(alias = "to_string")]
+    pub fn to_text(&self) -> Outcome<Vec<u8>> {
+        let mut text = Vec::new();
+        self.show(&mut text).map(|()| text)
+    }
+
+    #[doc(alias = "append_value")]
+    fn show(&self, out: &mut Vec<u8>) -> Outcome<()> {
+        match self {
+            Self::String(bytes) => append(out, bytes),
+            _ => append(out, self.type_name()),
+        }
+    }
+}
+
+pub fn check_length(bytes: usize) -> Outcome<()> {
+    if bytes > MAX_LENGTH { Err(Raised::error("string too long")) } else { Ok(()) }
+}
+
+#[doc(alias = "string_append")]
+pub fn append(text: &mut Vec<u8>, more: impl AsRef<[u8]>) -> Outcome<()> {
+    check_length(text.len() + more.as_ref().len())?;
+    text.extend_from_slice(more.as_ref());
+    Ok(())
+}
step {"level":"FL0","stage":"translate","before":"3916ffe96acbe31f1b80d45f51aced87","reply":{"report":{"status":"done","message":"The C reads any bytes, and the port took only UTF-8. The C also parses every kind of operand but functions at this level, though it cannot evaluate them yet. The port now does the same."}}}
file "src/eval/expression.rs"
@@ -3,3 +3,3 @@
 use super::Interpreter;
-use crate::error::Outcome;
+use crate::error::{Outcome, Raised};
 use crate::syntax::{Expr, ExprKind};
@@ -12,3 +12,7 @@
         match &expr.kind {
+            ExprKind::Later => Err(Raised::error("this belongs to a later level")),
             ExprKind::Literal(value) => Ok(value.clone()),
+            ExprKind::Variable(name) => {
+                Err(Raised::error(format!("undefined variable '{name:.40}'")))
+            }
         }
file "src/main.rs"
@@ -30,3 +30,3 @@
     };
-    let Ok(source) = fs::read_to_string(path) else {
+    let Ok(source) = fs::read(path) else {
         stdio::err([b"skiff: cannot read ", path.as_bytes(), b"\n"].concat());
@@ -34,3 +34,3 @@
     };
-    run(source.as_bytes()).map_or_else(Fatal::report, |()| 0)
+    run(&source).map_or_else(Fatal::report, |()| 0)
 }
file "src/parser/expression.rs"
@@ -44,3 +44,17 @@
             Token::String(text) => ExprKind::Literal(Value::String(text)),
+            Token::Name(name) => ExprKind::Variable(name),
             Token::Symbol("nil") => ExprKind::Literal(Value::Nil),
+            Token::Symbol("true") => ExprKind::Literal(Value::Bool(true)),
+            Token::Symbol("false") => ExprKind::Literal(Value::Bool(false)),
+            Token::Symbol("(") => return self.parenthesized(),
+            Token::Symbol("-" | "not") => {
+                let mut node = self.take();
+                self.child(&mut node, Self::expression)?;
+                return Ok(node.expr(ExprKind::Later));
+            }
+            Token::Symbol("[") => {
+                let mut node = self.take();
+                self.items(&mut node, "]", "expected ']'")?;
+                return Ok(node.expr(ExprKind::Later));
+            }
             _ => return Err(self.lexer.error("expected an expression")),
@@ -49,2 +63,9 @@
     }
+
+    fn parenthesized(&mut self) -> Result<Parsed<Expr>> {
+        self.take();
+        let inner = self.expression()?;
+        self.expect(")", "expected ')'")?;
+        Ok(inner)
+    }
 }
file "src/syntax.rs"
@@ -2,3 +2,7 @@
 
+use std::rc::Rc;
+
 use crate::value::Value;
+
+pub type Name = Rc<str>;
 
@@ -10,3 +14,6 @@
 pub enum ExprKind {
+    /// It parses, and a later level gives it its meaning.
+    Later,
     Literal(Value),
+    Variable(Name),
 }
file "src/value.rs"
@@ -12,2 +12,3 @@
     Nil,
+    Bool(bool),
     String(Rc<[u8]>),
@@ -19,2 +20,3 @@
             Self::Nil => "nil",
+            Self::Bool(_) => "bool",
             Self::String(_) => "string",
@@ -34,2 +36,3 @@
             Self::String(bytes) => append(out, bytes),
+            Self::Bool(truth) => append(out, truth.to_string()),
             _ => append(out, self.type_name()),
step {"level":"FL0","stage":"review","before":"40203b83991b69f6b46a5d3659868c55","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL1","stage":"translate","before":"40203b83991b69f6b46a5d3659868c55","reply":{"report":{"status":"done","message":"Added numbers through strtod and %.14g, the arithmetic operators, and string concatenation."}}}
file "src/eval/expression.rs"
@@ -2,3 +2,3 @@

-use super::Interpreter;
+use super::{Interpreter, operator};
 use crate::error::{Outcome, Raised};
@@ -14,2 +14,7 @@
             ExprKind::Literal(value) => Ok(value.clone()),
+            ExprKind::Negate(inner) => Ok(Value::Number(-self.operand(inner, line)?.as_number()?)),
+            ExprKind::Binary(operator, left, right) => {
+                let left = self.operand(left, line)?;
+                operator::apply(*operator, &left, self.operand(right, line)?)
+            }
             ExprKind::Variable(name) => {
file "src/eval/mod.rs"
@@ -3,2 +3,3 @@
 mod expression;
+mod operator;

file "src/eval/operator.rs"
@@ -0,0 +1,30 @@
+//! The binary operators.
+
+use crate::error::{Outcome, Raised};
+use crate::syntax::Operator;
+use crate::value::{Value, check_length};
+
+#[doc(alias = "arithmetic")]
+pub fn apply(operator: Operator, left: &Value, right: Value) -> Outcome<Value> {
+    let numbers = || Ok((left.as_number()?, right.as_number()?));
+    let number =
+        |compute: fn(f64, f64) -> f64| numbers().map(|(a, b)| Value::Number(compute(a, b)));
+    match operator {
+        Operator::Add if matches!(left, Value::String(_)) => {
+            concatenate(left.as_string()?, right.as_string()?)
+        }
+        Operator::Add => number(|a, b| a + b),
+        Operator::Subtract => number(|a, b| a - b),
+        Operator::Multiply => number(|a, b| a * b),
+        Operator::Divide | Operator::Remainder if numbers()?.1 == 0.0 => {
+            Err(Raised::error("division by zero"))
+        }
+        Operator::Divide => number(|a, b| a / b),
+        Operator::Remainder => number(|a, b| a % b),
+    }
+}
+
+fn concatenate(head: &[u8], tail: &[u8]) -> Outcome<Value> {
+    check_length(head.len() + tail.len())?;
+    Ok(Value::String([head, tail].concat().into()))
+}
file "src/kit/mod.rs"
@@ -3,3 +3,5 @@
 pub mod ctype;
+pub mod printf;
 pub mod stack;
 pub mod stdio;
+pub mod strto;
file "src/kit/printf.rs"
@@ -0,0 +1,274 @@
+//! `printf` formats. `%n`, `%p`, `%m` and `%1$d` are not supported.
+
+/// `sprintf`. As in glibc, a conversion that is not understood is copied as it stands.
+#[allow(dead_code)]
+pub fn sprintf(format: impl AsRef<[u8]>, args: &[Arg<'_>]) -> Vec<u8> {
+    let (mut rest, mut out) = (format.as_ref(), Vec::new());
+    let mut args = args.iter().copied();
+    let mut next = || args.next().unwrap_or(Arg::Int(0));
+    while let Some((&byte, after)) = rest.split_first() {
+        rest = after;
+        if byte != b'%' {
+            out.push(byte);
+        } else if let Some((spec, used)) = Spec::parse(rest, || next().int() as i32) {
+            rest = &rest[used..];
+            spec.write(if spec.conversion == b'%' { Arg::Int(0) } else { next() }, &mut out);
+        } else {
+            out.push(b'%');
+        }
+    }
+    out
+}
+
+/// An argument of `printf`. Make one with `.into()`.
+#[derive(Debug, Clone, Copy)]
+#[allow(dead_code)]
+pub enum Arg<'a> {
+    /// Any integer or character. The format says how many of its bits count.
+    Int(i64),
+    /// A `float` or a `double`.
+    Float(f64),
+    /// A string, which ends at its first NUL.
+    Str(&'a [u8]),
+}
+
+/// One conversion, such as `%-8.3f`.
+#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
+pub struct Spec {
+    /// The `-` flag.
+    pub left: bool,
+    /// The `+` flag.
+    pub plus: bool,
+    /// The space flag.
+    pub space: bool,
+    /// The `#` flag.
+    pub alternate: bool,
+    /// The `0` flag.
+    pub zero: bool,
+    /// The least number of bytes to write.
+    pub width: usize,
+    /// The number after the point.
+    pub precision: Option<usize>,
+    /// The size of an integer argument: 8 for `hh`, 16 for `h`, 32, or 64 for `l` and the rest.
+    pub bits: u32,
+    /// The final letter.
+    pub conversion: u8,
+}
+
+impl Spec {
+    /// Reads what follows a `%`, and says how many bytes that took. `star` supplies each `*`.
+    pub fn parse(text: &[u8], mut star: impl FnMut() -> i32) -> Option<(Self, usize)> {
+        let mut rest = text;
+        let flags = take(&mut rest, b"-+ #0'");
+        let mut number = |rest: &mut &[u8]| match rest.strip_prefix(b"*") {
+            Some(after) => {
+                *rest = after;
+                Some(star())
+            }
+            None => take(rest, b"0123456789").iter().try_fold(0_i32, |number, digit| {
+                number.checked_mul(10)?.checked_add((digit - b'0').into())
+            }),
+        };
+        let width = number(&mut rest)?;
+        let mut precision = None;
+        if let Some(after) = rest.strip_prefix(b".") {
+            rest = after;
+            precision = usize::try_from(number(&mut rest)?).ok();
+        }
+        let bits = match take(&mut rest, b"hlLqjzt") {
+            b"hh" => 8,
+            b"h" => 16,
+            b"" => 32,
+            _ => 64,
+        };
+        let &conversion = rest.first().filter(|letter| b"diouxXeEfFgGaAcs%".contains(letter))?;
+        let [left, plus, space, alternate, zero] = b"-+ #0".map(|flag| flags.contains(&flag));
+        let (left, width) = (left || width < 0, width.unsigned_abs() as usize);
+        let spec = Self { left, plus, space, alternate, zero, width, precision, bits, conversion };
+        Some((spec, text.len() - rest.len() + 1))
+    }
+
+    /// Appends `arg` to `out`. A number of the wrong kind is converted.
+    pub fn write(&self, arg: Arg<'_>, out: &mut Vec<u8>) {
+        match (self.conversion, arg) {
+            (b'%', _) => out.push(b'%'),
+            (b'c', _) => self.pad("", &[arg.int() as u8], false, out),
+            (b's', Arg::Str(text)) => {
+                let visible = text.iter().take(self.precision.unwrap_or(usize::MAX));
+                self.pad("", &text[..visible.take_while(|&&byte| byte != 0).count()], false, out);
+            }
+            (b's', _) => self.write(Arg::Str(b"(null)"), out),
+            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => self.integer(arg.int(), out),
+            (_, Arg::Float(value)) => self.float(value, out),
+            _ => self.float(arg.int() as f64, out),
+        }
+    }
+
+    fn integer(&self, value: i64, out: &mut Vec<u8>) {
+        let spare = 64 - self.bits;
+        let signed = (value << spare) >> spare;
+        let unsigned = (value.cast_unsigned() << spare) >> spare;
+        let marked = |prefix| if self.alternate && unsigned != 0 { prefix } else { "" };
+        let (prefix, mut digits) = match self.conversion {
+            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
+            b'o' => ("", format!("{unsigned:o}")),
+            b'x' => (marked("0x"), format!("{unsigned:x}")),
+            b'X' => (marked("0X"), format!("{unsigned:X}")),
+            _ => ("", unsigned.to_string()),
+        };
+        match self.precision {
+            Some(0) if unsigned == 0 => digits.clear(),
+            Some(least) => digits.insert_str(0, &"0".repeat(least.saturating_sub(digits.len()))),
+            None => {}
+        }
+        if self.conversion == b'o' && self.alternate && !digits.starts_with('0') {
+            digits.insert(0, '0');
+        }
+        self.pad(prefix, digits.as_bytes(), self.zero && self.precision.is_none(), out);
+    }
+
+    fn float(&self, value: f64, out: &mut Vec<u8>) {
+        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
+        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
+        let (mut digits, mut suffix) = match self.conversion.to_ascii_lowercase() {
+            _ if value.is_nan() => ("nan".to_owned(), String::new()),
+            _ if value.is_infinite() => ("inf".to_owned(), String::new()),
+            b'f' => (fixed(value, precision), String::new()),
+            b'e' => with_exponent(scientific(value, precision)),
+            b'g' => general(value, precision.max(1), self.alternate),
+            _ => {
+                prefix.push_str("0x");
+                hexadecimal(value, self.precision)
+            }
+        };
+        if self.alternate && value.is_finite() && !digits.contains('.') {
+            suffix.insert(0, '.');
+        }
+        digits.push_str(&suffix);
+        if self.conversion.is_ascii_uppercase() {
+            prefix.make_ascii_uppercase();
+            digits.make_ascii_uppercase();
+        }
+        self.pad(&prefix, digits.as_bytes(), self.zero && value.is_finite(), out);
+    }
+
+    fn sign(&self, negative: bool) -> &'static str {
+        match (negative, self.plus, self.space) {
+            (true, ..) => "-",
+            (_, true, _) => "+",
+            (.., true) => " ",
+            _ => "",
+        }
+    }
+
+    fn pad(&self, prefix: &str, body: &[u8], zeros: bool, out: &mut Vec<u8>) {
+        let fill = self.width.saturating_sub(prefix.len() + body.len());
+        let (before, between, after) = match (self.left, zeros) {
+            (true, _) => (0, 0, fill),
+            (false, true) => (0, fill, 0),
+            (false, false) => (fill, 0, 0),
+        };
+        out.resize(out.len() + before, b' ');
+        out.extend_from_slice(prefix.as_bytes());
+        out.resize(out.len() + between, b'0');
+        out.extend_from_slice(body);
+        out.resize(out.len() + after, b' ');
+    }
+}
+
+/// Past this many places every digit of a `double` is zero. Rust refuses very long precisions.
+const EXACT_PLACES: usize = 1100;
+
+fn fixed(value: f64, places: usize) -> String {
+    let exact = places.min(EXACT_PLACES);
+    format!("{value:.exact$}") + &"0".repeat(places - exact)
+}
+
+fn scientific(value: f64, places: usize) -> (String, i32) {
+    let exact = places.min(EXACT_PLACES);
+    let text = format!("{value:.exact$e}");
+    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
+    (digits.to_owned() + &"0".repeat(places - exact), exponent.parse().unwrap_or(0))
+}
+
+fn with_exponent((digits, exponent): (String, i32)) -> (String, String) {
+    (digits, format!("e{exponent:+03}"))
+}
+
+fn general(value: f64, significant: usize, keep_zeros: bool) -> (String, String) {
+    // Most numbers that programs print are small integers.
+    if !keep_zeros && value.fract() == 0.0 && value < 1e15 {
+        let digits = (value as u64).to_string();
+        if digits.len() <= significant {
+            return (digits, String::new());
+        }
+    }
+    let (digits, exponent) = scientific(value, significant - 1);
+    let (mut digits, suffix) = match usize::try_from(significant as i64 - 1 - i64::from(exponent)) {
+        Ok(places) if exponent >= -4 => (fixed(value, places), String::new()),
+        _ => with_exponent((digits, exponent)),
+    };
+    if !keep_zeros && digits.contains('.') {
+        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
+    }
+    (digits, suffix)
+}
+
+fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
+    const PLACES: usize = 13;
+    let (biased, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
+    let exponent = if value == 0.0 { 0 } else { biased.max(1).cast_signed() - 1023 };
+    let mut bits = (u64::from(biased != 0) << 52) | fraction;
+    let places = precision.unwrap_or(PLACES.saturating_sub(bits.trailing_zeros() as usize / 4));
+    if places < PLACES {
+        let unit = 1 << (4 * (PLACES - places));
+        bits = (bits + unit / 2 - 1 + bits / unit % 2) / unit * unit;
+    }
+    let mut digits = format!("{bits:014x}") + &"0".repeat(places.saturating_sub(PLACES));
+    digits.truncate(1 + places);
+    if places > 0 {
+        digits.insert(1, '.');
+    }
+    (digits, format!("p{exponent:+}"))
+}
+
+/// Takes from the front of `text` as many bytes as are in `set`.
+fn take<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
+    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
+    *text = rest;
+    taken
+}
+
+impl Arg<'_> {
+    fn int(self) -> i64 {
+        match self {
+            Self::Int(value) => value,
+            Self::Float(value) => value as i64,
+            Self::Str(_) => 0,
+        }
+    }
+}
+
+macro_rules! integer_args {
+    ($($integer:ty),*) => {$(
+        impl From<$integer> for Arg<'_> {
+            fn from(value: $integer) -> Self {
+                Self::Int(value as i64)
+            }
+        }
+    )*};
+}
+
+integer_args!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize);
+
+impl From<f64> for Arg<'_> {
+    fn from(value: f64) -> Self {
+        Self::Float(value)
+    }
+}
+
+impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Arg<'a> {
+    fn from(text: &'a T) -> Self {
+        Self::Str(text.as_ref())
+    }
+}
file "src/kit/strto.rs"
@@ -0,0 +1,195 @@
+//! Numbers from text, as `<stdlib.h>` reads them, and integers from `double`s.
+
+/// A number at the start of a text.
+#[derive(Debug, Clone, Copy, Default, PartialEq)]
+#[allow(dead_code)]
+pub struct Parsed<T> {
+    /// Zero if there was no number.
+    pub value: T,
+    /// `endptr - text`: zero if there was no number.
+    pub used: usize,
+    /// `errno` would be `ERANGE`.
+    pub out_of_range: bool,
+}
+
+/// `atoi`.
+#[allow(dead_code)]
+pub fn atoi(text: &[u8]) -> i32 {
+    atol(text) as i32
+}
+
+/// `atol` and `atoll`.
+#[allow(dead_code)]
+pub fn atol(text: &[u8]) -> i64 {
+    strtol(text, 10).value
+}
+
+/// `atof`.
+#[allow(dead_code)]
+pub fn atof(text: &[u8]) -> f64 {
+    strtod(text).value
+}
+
+/// `strtol` and `strtoll`. `base` is 0 or from 2 to 36.
+#[allow(dead_code)]
+pub fn strtol(text: &[u8], base: u32) -> Parsed<i64> {
+    let (exact, used) = integer(text, base);
+    let value = exact.clamp(i64::MIN.into(), i64::MAX.into());
+    Parsed { value: value as i64, used, out_of_range: value != exact }
+}
+
+/// `strtoul` and `strtoull`: a negative number wraps.
+#[allow(dead_code)]
+pub fn strtoul(text: &[u8], base: u32) -> Parsed<u64> {
+    let (exact, used) = integer(text, base);
+    let out_of_range = exact.unsigned_abs() > u64::MAX.into();
+    Parsed { value: if out_of_range { u64::MAX } else { exact as u64 }, used, out_of_range }
+}
+
+/// `strtod`, which also reads hexadecimal, `inf`, `infinity` and `nan`.
+#[allow(dead_code)]
+pub fn strtod(text: &[u8]) -> Parsed<f64> {
+    let (negative, rest) = sign(skip_space(text));
+    let Some(number) = named(rest).or_else(|| hexadecimal(rest)).or_else(|| decimal(rest)) else {
+        return Parsed::default();
+    };
+    let value = if negative { -number.value } else { number.value };
+    Parsed { value, used: text.len() - rest.len() + number.used, ..number }
+}
+
+/// `(int) value` on x86-64, where what does not fit becomes `INT_MIN`. Rust's `as` saturates.
+#[allow(dead_code)]
+pub fn to_int(value: f64) -> i32 {
+    i32::try_from(to_long(value)).unwrap_or(i32::MIN)
+}
+
+/// `(long) value` on x86-64, where what does not fit becomes `LONG_MIN`.
+#[allow(dead_code)]
+pub fn to_long(value: f64) -> i64 {
+    if value < -(i64::MIN as f64) { value as i64 } else { i64::MIN }
+}
+
+/// The integer, clamped to just past 64 bits, and its end.
+fn integer(text: &[u8], base: u32) -> (i128, usize) {
+    let (negative, rest) = sign(skip_space(text));
+    let (base, rest) = match (base, rest) {
+        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, &rest[2..]),
+        (0, [b'0', ..]) => (8, rest),
+        (0, _) => (10, rest),
+        _ => (base, rest),
+    };
+    let (mut value, mut length) = (0_i128, 0);
+    for digit in rest.iter().map_while(|&byte| char::from(byte).to_digit(base)) {
+        value = (value * i128::from(base) + i128::from(digit)).min(1 << 64);
+        length += 1;
+    }
+    let used = if length == 0 { 0 } else { text.len() - rest.len() + length };
+    (if negative { -value } else { value }, used)
+}
+
+fn named(text: &[u8]) -> Option<Parsed<f64>> {
+    let names = [("infinity", f64::INFINITY), ("inf", f64::INFINITY), ("nan", f64::NAN)];
+    let (name, value) = names.into_iter().find(|(name, _)| {
+        text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
+    })?;
+    let mut used = name.len();
+    if let ("nan", [b'(', rest @ ..]) = (name, &text[used..]) {
+        let payload = span(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
+        if rest.get(payload) == Some(&b')') {
+            used += payload + 2;
+        }
+    }
+    Some(Parsed { value, used, out_of_range: false })
+}
+
+fn decimal(text: &[u8]) -> Option<Parsed<f64>> {
+    let digits = significand(text, 10)?;
+    let used = digits.len() + exponent(&text[digits.len()..], b'e').1;
+    let value: f64 = str::from_utf8(&text[..used]).ok()?.parse().ok()?;
+    let zero = digits.iter().all(|byte| matches!(byte, b'0' | b'.'));
+    Some(Parsed { value, used, out_of_range: !zero && !value.is_normal() })
+}
+
+fn hexadecimal(text: &[u8]) -> Option<Parsed<f64>> {
+    let [b'0', b'x' | b'X', rest @ ..] = text else { return None };
+    let digits = significand(rest, 16)?;
+    let (mut power, length) = exponent(&rest[digits.len()..], b'p');
+    let (mut bits, mut fraction) = (0_u64, false);
+    for &byte in digits {
+        match char::from(byte).to_digit(16) {
+            None => fraction = true,
+            Some(digit) if bits >> 60 == 0 => {
+                bits = (bits << 4) | u64::from(digit);
+                power -= 4 * i64::from(fraction);
+            }
+            // A digit that does not fit can only break a tie.
+            Some(digit) => {
+                bits |= u64::from(digit != 0);
+                power += 4 * i64::from(!fraction);
+            }
+        }
+    }
+    let (value, exact) = scale(bits, power);
+    let out_of_range = value.is_infinite() || !(exact || value.is_normal());
+    Some(Parsed { value, used: 2 + digits.len() + length, out_of_range })
+}
+
+/// `bits` times two to the `power`, rounded to even, and whether nothing was lost.
+fn scale(bits: u64, power: i64) -> (f64, bool) {
+    if bits == 0 {
+        return (0.0, true);
+    }
+    let top = power + i64::from(bits.ilog2());
+    if top > 1023 {
+        return (f64::INFINITY, false);
+    }
+    let last_place = (top - 52).max(-1074);
+    let wide = u128::from(bits) << 63;
+    let dropped = last_place - power + 63;
+    if dropped > 127 {
+        return (0.0, false);
+    }
+    let (kept, lost) = ((wide >> dropped) as u64, wide << (128 - dropped));
+    let up = lost > 1 << 127 || (lost == 1 << 127 && kept % 2 == 1);
+    let biased = (last_place + 1074).cast_unsigned() << 52;
+    (f64::from_bits(biased + kept + u64::from(up)), lost == 0)
+}
+
+/// At least one digit, with at most one point.
+fn significand(text: &[u8], base: u32) -> Option<&[u8]> {
+    let digits = |text| span(text, |byte| char::from(byte).is_digit(base));
+    let whole = digits(text);
+    match &text[whole..] {
+        [b'.', rest @ ..] if whole + digits(rest) > 0 => Some(&text[..whole + 1 + digits(rest)]),
+        _ => (whole > 0).then(|| &text[..whole]),
+    }
+}
+
+/// The value and the length of an exponent such as `e-3`.
+fn exponent(text: &[u8], letter: u8) -> (i64, usize) {
+    match text {
+        [first, rest @ ..]
+            if first.eq_ignore_ascii_case(&letter)
+                && sign(rest).1.first().is_some_and(u8::is_ascii_digit) =>
+        {
+            let (value, used) = integer(rest, 10);
+            (value.clamp(-1 << 40, 1 << 40) as i64, 1 + used)
+        }
+        _ => (0, 0),
+    }
+}
+
+fn skip_space(text: &[u8]) -> &[u8] {
+    &text[span(text, |byte| matches!(byte, b' ' | b'\t'..=b'\r'))..]
+}
+
+fn sign(text: &[u8]) -> (bool, &[u8]) {
+    match text {
+        [b'-', rest @ ..] => (true, rest),
+        [b'+', rest @ ..] | rest => (false, rest),
+    }
+}
+
+fn span(text: &[u8], keep: impl Fn(u8) -> bool) -> usize {
+    text.iter().take_while(|&&byte| keep(byte)).count()
+}
file "src/lexer.rs"
@@ -6,2 +6,3 @@
 use crate::kit::ctype::isspace;
+use crate::kit::strto::strtod;

@@ -11,2 +12,3 @@
     String(Rc<[u8]>),
+    Number(f64),
     Name(Rc<str>),
@@ -45,2 +47,3 @@
             Some(b'"') => self.scan_string(),
+            Some(b'0'..=b'9') => self.scan_number(),
             Some(b'a'..=b'z' | b'A'..=b'Z' | b'_') => Ok(self.scan_word()),
@@ -91,2 +94,11 @@

+    fn scan_number(&mut self) -> Result<Token, SyntaxError> {
+        let number = strtod(self.rest);
+        self.take(number.used);
+        match self.rest.first() {
+            Some(b'a'..=b'z' | b'A'..=b'Z' | b'.') => Err(self.error("malformed number")),
+            _ => Ok(Token::Number(number.value)),
+        }
+    }
+
     fn scan_word(&mut self) -> Token {
file "src/parser/expression.rs"
@@ -4,3 +4,3 @@
 use crate::lexer::Token;
-use crate::syntax::{Expr, ExprKind};
+use crate::syntax::{Expr, ExprKind, Operator};
 use crate::value::Value;
@@ -7,2 +7,22 @@

+#[derive(Clone, Copy, PartialEq, PartialOrd)]
+enum Precedence {
+    None,
+    And,
+    Sum,
+    Product,
+    Unary,
+}
+
+fn binary_operator(symbol: &str) -> Option<(Operator, Precedence)> {
+    Some(match symbol {
+        "+" => (Operator::Add, Precedence::Sum),
+        "-" => (Operator::Subtract, Precedence::Sum),
+        "*" => (Operator::Multiply, Precedence::Product),
+        "/" => (Operator::Divide, Precedence::Product),
+        "%" => (Operator::Remainder, Precedence::Product),
+        _ => return None,
+    })
+}
+
 impl Node {
@@ -17,3 +37,3 @@
     pub(super) fn expression(&mut self) -> Result<Parsed<Expr>> {
-        self.nested(Self::operand)
+        self.expression_above(Precedence::None)
     }
@@ -40,2 +60,19 @@

+    /// An expression whose operators all bind tighter than `floor`.
+    #[doc(alias = "parse_operator")]
+    fn expression_above(&mut self, floor: Precedence) -> Result<Parsed<Expr>> {
+        self.nested(|parser| {
+            let mut left = parser.operand()?;
+            while let Token::Symbol(symbol) = parser.peek()? {
+                left = match (symbol, binary_operator(symbol)) {
+                    (_, Some((operator, precedence))) if precedence > floor => {
+                        parser.binary(left, operator, precedence)?
+                    }
+                    _ => break,
+                };
+            }
+            Ok(left)
+        })
+    }
+
     #[doc(alias = "parse_operand")]
@@ -44,2 +81,3 @@
             Token::String(text) => ExprKind::Literal(Value::String(text)),
+            Token::Number(number) => ExprKind::Literal(Value::Number(number)),
             Token::Name(name) => ExprKind::Variable(name),
@@ -49,7 +87,4 @@
             Token::Symbol("(") => return self.parenthesized(),
-            Token::Symbol("-" | "not") => {
-                let mut node = self.take();
-                self.child(&mut node, Self::expression)?;
-                return Ok(node.expr(ExprKind::Later));
-            }
+            Token::Symbol("-") => return self.unary(ExprKind::Negate, Precedence::Unary),
+            Token::Symbol("not") => return self.unary(|_| ExprKind::Later, Precedence::And),
             Token::Symbol("[") => {
@@ -70,2 +105,25 @@
     }
+
+    fn unary(
+        &mut self,
+        kind: fn(Box<Expr>) -> ExprKind,
+        floor: Precedence,
+    ) -> Result<Parsed<Expr>> {
+        let mut node = self.take();
+        let operand = self.child(&mut node, |parser| parser.expression_above(floor))?;
+        Ok(node.expr(kind(operand.into())))
+    }
+
+    #[doc(alias = "parse_binary")]
+    fn binary(
+        &mut self,
+        left: Parsed<Expr>,
+        operator: Operator,
+        precedence: Precedence,
+    ) -> Result<Parsed<Expr>> {
+        let mut node = self.take();
+        let left = self.child(&mut node, |_| Ok(left))?;
+        let right = self.child(&mut node, |parser| parser.expression_above(precedence))?;
+        Ok(node.expr(ExprKind::Binary(operator, left.into(), right.into())))
+    }
 }
file "src/syntax.rs"
@@ -17,2 +17,4 @@
     Literal(Value),
+    Negate(Box<Expr>),
+    Binary(Operator, Box<Expr>, Box<Expr>),
     Variable(Name),
@@ -20,2 +22,11 @@

+#[derive(Clone, Copy, PartialEq)]
+pub enum Operator {
+    Add,
+    Subtract,
+    Multiply,
+    Divide,
+    Remainder,
+}
+
 pub enum Stmt {
file "src/value.rs"
@@ -5,2 +5,3 @@
 use crate::error::{Outcome, Raised};
+use crate::kit::printf::sprintf;

@@ -13,2 +14,3 @@
     Bool(bool),
+    Number(f64),
     String(Rc<[u8]>),
@@ -21,2 +23,3 @@
             Self::Bool(_) => "bool",
+            Self::Number(_) => "number",
             Self::String(_) => "string",
@@ -25,2 +28,22 @@

+    /// The error for this value where one of type `wanted` should be.
+    #[doc(alias = "require")]
+    pub fn mismatch(&self, wanted: &str) -> Raised {
+        Raised::error(format!("expected {wanted}, got {}", self.type_name()))
+    }
+
+    pub fn as_number(&self) -> Outcome<f64> {
+        match self {
+            Self::Number(number) => Ok(*number),
+            _ => Err(self.mismatch("number")),
+        }
+    }
+
+    pub fn as_string(&self) -> Outcome<&[u8]> {
+        match self {
+            Self::String(bytes) => Ok(bytes),
+            _ => Err(self.mismatch("string")),
+        }
+    }
+
     /// The value as `print` shows it.
@@ -36,2 +59,4 @@
             Self::String(bytes) => append(out, bytes),
+            Self::Number(number) if number.is_nan() => append(out, "nan"),
+            Self::Number(number) => append(out, sprintf("%.14g", &[(*number).into()])),
             Self::Bool(truth) => append(out, truth.to_string()),
step {"level":"FL1","stage":"review","before":"abf5f663c9d13bb25520dc4166ee5dd8","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL2","stage":"translate","before":"abf5f663c9d13bb25520dc4166ee5dd8","reply":{"report":{"status":"done","message":"Added scopes, let, assignment and blocks. Variables are the hot path, so names are interned and values are two words."}}}
file "src/error.rs"
@@ -2,2 +2,4 @@

+use std::rc::Rc;
+
 use crate::kit::ctype::until_nul;
@@ -10,3 +12,4 @@
 pub enum Raised {
-    Error(String),
+    /// Behind a thin pointer, which keeps an [`Outcome`] small.
+    Error(Rc<Vec<u8>>),
 }
@@ -16,3 +19,3 @@
     pub fn error(message: impl Into<String>) -> Self {
-        Self::Error(message.into())
+        Self::Error(Rc::new(message.into().into()))
     }
@@ -22,3 +25,3 @@
             Self::Error(message) => {
-                Fatal { status: 4, line, label: "error", message: message.into() }
+                Fatal { status: 4, line, label: "error", message: message.to_vec() }
             }
file "src/eval/expression.rs"
@@ -2,2 +2,4 @@

+use std::rc::Rc;
+
 use super::{Interpreter, operator};
@@ -4,3 +6,4 @@
 use crate::error::{Outcome, Raised};
-use crate::syntax::{Expr, ExprKind};
+use crate::scope::Scope;
+use crate::syntax::{Expr, ExprKind, Name};
 use crate::value::Value;
@@ -8,3 +11,3 @@
 impl Interpreter {
-    pub(super) fn evaluate(&mut self, expr: &Expr) -> Outcome<Value> {
+    pub(super) fn evaluate(&mut self, expr: &Expr, scope: &Rc<Scope>) -> Outcome<Value> {
         let line = expr.line;
@@ -14,10 +17,11 @@
             ExprKind::Literal(value) => Ok(value.clone()),
-            ExprKind::Negate(inner) => Ok(Value::Number(-self.operand(inner, line)?.as_number()?)),
-            ExprKind::Binary(operator, left, right) => {
-                let left = self.operand(left, line)?;
-                operator::apply(*operator, &left, self.operand(right, line)?)
+            ExprKind::Negate(inner) => {
+                Ok(Value::Number(-self.operand(inner, line, scope)?.as_number()?))
             }
-            ExprKind::Variable(name) => {
-                Err(Raised::error(format!("undefined variable '{name:.40}'")))
+            ExprKind::Binary(operator, left, right) => {
+                let left = self.operand(left, line, scope)?;
+                operator::apply(*operator, &left, self.operand(right, line, scope)?)
             }
+            ExprKind::Variable(name) => read_variable(name, scope),
+            ExprKind::Assign(name, value) => assign(name, self.operand(value, line, scope)?, scope),
         }
@@ -26,4 +30,13 @@
     /// Evaluates a child, then points errors back at its parent's line.
-    pub(super) fn operand(&mut self, expr: &Expr, line: u32) -> Outcome<Value> {
-        let value = self.evaluate(expr)?;
+    #[inline(always)]
+    pub(super) fn operand(&mut self, expr: &Expr, line: u32, scope: &Rc<Scope>) -> Outcome<Value> {
+        // Most operands are leaves, which are not worth a call.
+        let value = match &expr.kind {
+            ExprKind::Literal(value) => value.clone(),
+            ExprKind::Variable(name) => match scope.lookup(name, |value| value.clone()) {
+                Some(value) => value,
+                None => self.evaluate(expr, scope)?,
+            },
+            _ => self.evaluate(expr, scope)?,
+        };
         self.line = line;
@@ -32 +45,14 @@
 }
+
+fn read_variable(name: &Name, scope: &Scope) -> Outcome<Value> {
+    let value = scope.lookup(name, |value| value.clone());
+    value.ok_or_else(|| Raised::error(format!("undefined variable '{name:.40}'")))
+}
+
+#[doc(alias = "store")]
+fn assign(name: &Name, value: Value, scope: &Scope) -> Outcome<Value> {
+    match scope.lookup(name, |slot| *slot = value.clone()) {
+        Some(()) => Ok(value),
+        None => Err(Raised::error(format!("assignment to undeclared '{name:.40}'"))),
+    }
+}
file "src/eval/mod.rs"
@@ -5,2 +5,4 @@

+use std::rc::Rc;
+
 use crate::error::Outcome;
@@ -7,4 +9,5 @@
 use crate::kit::stdio;
+use crate::scope::Scope;
 use crate::syntax::{Expr, Stmt};
-use crate::value::append;
+use crate::value::{Value, append};

@@ -22,6 +25,11 @@
 impl Interpreter {
-    pub fn execute(&mut self, statement: &Stmt) -> Outcome<Flow> {
+    pub fn execute(&mut self, statement: &Stmt, scope: &Rc<Scope>) -> Outcome<Flow> {
         match statement {
-            Stmt::Expr(expr) => drop(self.evaluate(expr)?),
-            Stmt::Print { line, items } => self.run_print(*line, items)?,
+            Stmt::Expr(expr) => drop(self.evaluate(expr, scope)?),
+            Stmt::Print { line, items } => self.run_print(*line, items, scope)?,
+            Stmt::Let(name, value) => scope.define(name, self.value_or_nil(value.as_ref(), scope)?),
+            Stmt::Block { statements, declares } => {
+                let own = declares.then(|| Scope::new(Some(scope)));
+                return self.run_block(statements, own.as_ref().unwrap_or(scope));
+            }
         }
@@ -31,3 +39,3 @@
     /// Writes nothing unless every item evaluates.
-    fn run_print(&mut self, line: u32, items: &[Expr]) -> Outcome<()> {
+    fn run_print(&mut self, line: u32, items: &[Expr], scope: &Rc<Scope>) -> Outcome<()> {
         let mut text = Vec::new();
@@ -34,3 +42,3 @@
         for (index, item) in items.iter().enumerate() {
-            let shown = self.operand(item, line)?.to_text()?;
+            let shown = self.operand(item, line, scope)?.to_text()?;
             append(&mut text, if index == 0 { "" } else { " " })?;
@@ -42,2 +50,13 @@
     }
+
+    fn value_or_nil(&mut self, expr: Option<&Expr>, scope: &Rc<Scope>) -> Outcome<Value> {
+        expr.map_or(Ok(Value::Nil), |expr| self.evaluate(expr, scope))
+    }
+
+    fn run_block(&mut self, statements: &[Stmt], scope: &Rc<Scope>) -> Outcome<Flow> {
+        for statement in statements {
+            self.execute(statement, scope)?;
+        }
+        Ok(Flow::Next)
+    }
 }
file "src/eval/operator.rs"
@@ -7,2 +7,3 @@
 #[doc(alias = "arithmetic")]
+#[inline]
 pub fn apply(operator: Operator, left: &Value, right: Value) -> Outcome<Value> {
file "src/lexer.rs"
@@ -2,2 +2,3 @@

+use std::collections::HashSet;
 use std::rc::Rc;
@@ -33,2 +34,4 @@
     pub line: u32,
+    /// Equal names share one allocation, so that a scope can compare addresses.
+    names: HashSet<Rc<str>>,
 }
@@ -38,3 +41,3 @@
     pub fn new(source: &'a [u8]) -> Self {
-        Self { rest: source, line: 1 }
+        Self { rest: source, line: 1, names: HashSet::new() }
     }
@@ -107,3 +110,3 @@
             Some(keyword) => Token::Symbol(keyword),
-            None => Token::Name(String::from_utf8_lossy(word).into()),
+            None => Token::Name(self.intern(&String::from_utf8_lossy(word))),
         }
@@ -111,2 +114,8 @@

+    fn intern(&mut self, name: &str) -> Rc<str> {
+        let name = self.names.get(name).cloned().unwrap_or_else(|| name.into());
+        self.names.insert(name.clone());
+        name
+    }
+
     fn scan_punctuation(&mut self) -> Result<Token, SyntaxError> {
file "src/main.rs"
@@ -7,2 +7,3 @@
 mod parser;
+mod scope;
 mod syntax;
@@ -17,2 +18,3 @@
 use parser::Parser;
+use scope::Scope;

@@ -41,4 +43,5 @@
     let mut parser = Parser::new(source);
+    let globals = Scope::new(None);
     while let Some(statement) = parser.next_statement()? {
-        let outcome = interpreter.execute(&statement);
+        let outcome = interpreter.execute(&statement, &globals);
         outcome.map_err(|raised| raised.uncaught(interpreter.line))?;
file "src/parser/expression.rs"
@@ -70,2 +70,3 @@
                     }
+                    ("=", _) if floor == Precedence::None => parser.assignment(left)?,
                     _ => break,
@@ -80,3 +81,3 @@
         let kind = match self.peek()? {
-            Token::String(text) => ExprKind::Literal(Value::String(text)),
+            Token::String(text) => ExprKind::Literal(Value::String(text.to_vec().into())),
             Token::Number(number) => ExprKind::Literal(Value::Number(number)),
@@ -128,2 +129,17 @@
     }
+
+    /// Turns a read into the matching write.
+    #[doc(alias = "parse_assignment")]
+    fn assignment(&mut self, read: Parsed<Expr>) -> Result<Parsed<Expr>> {
+        let mut node = Node { line: read.tree.line, height: read.height };
+        let mut value = |parser: &mut Self| {
+            parser.take();
+            parser.child(&mut node, Self::expression).map(Box::new)
+        };
+        let kind = match read.tree.kind {
+            ExprKind::Variable(name) => ExprKind::Assign(name, value(self)?),
+            _ => return Err(self.lexer.error("cannot assign to this")),
+        };
+        Ok(node.expr(kind))
+    }
 }
file "src/parser/mod.rs"
@@ -8,2 +8,3 @@
 use crate::lexer::{Lexer, Token};
+use crate::syntax::Name;
 use crate::syntax::Stmt;
@@ -82,2 +83,9 @@

+    fn take_name(&mut self) -> Result<(Node, Name)> {
+        match self.peek()? {
+            Token::Name(name) => Ok((self.take(), name)),
+            _ => Err(self.lexer.error("expected a name")),
+        }
+    }
+
     /// Parses a child of `node`.
file "src/parser/statement.rs"
@@ -11,2 +11,4 @@
             Token::Symbol("print") => parser.print(),
+            Token::Symbol("let") => parser.declaration(),
+            Token::Symbol("{") => parser.block(),
             _ => {
@@ -27,2 +29,24 @@
     }
+
+    fn declaration(&mut self) -> Result<Parsed<Stmt>> {
+        self.take();
+        let (mut node, name) = self.take_name()?;
+        let value =
+            self.accept("=")?.then(|| self.child(&mut node, Self::expression)).transpose()?;
+        self.terminated(node.finish(Stmt::Let(name, value)))
+    }
+
+    #[doc(alias = "parse_block")]
+    fn block(&mut self) -> Result<Parsed<Stmt>> {
+        if !self.at("{")? {
+            return Err(self.lexer.error("expected '{'"));
+        }
+        let (mut node, mut statements) = (self.take(), Vec::new());
+        while !matches!(self.peek()?, Token::Symbol("}") | Token::End) {
+            statements.push(self.child(&mut node, Self::statement)?);
+        }
+        self.expect("}", "expected '}'")?;
+        let declares = statements.iter().any(|statement| matches!(statement, Stmt::Let(..)));
+        Ok(node.finish(Stmt::Block { statements, declares }))
+    }
 }
file "src/scope.rs"
@@ -0,0 +1,39 @@
+//! Variables.
+
+use std::cell::RefCell;
+use std::rc::Rc;
+
+use crate::syntax::Name;
+use crate::value::Value;
+
+pub struct Scope {
+    bindings: RefCell<Vec<(Name, Value)>>,
+    parent: Option<Rc<Scope>>,
+}
+
+impl Scope {
+    #[doc(alias = "scope_new")]
+    pub fn new(parent: Option<&Rc<Self>>) -> Rc<Self> {
+        Rc::new(Self { bindings: RefCell::default(), parent: parent.cloned() })
+    }
+
+    /// Binds `name`, hiding any earlier binding of it.
+    pub fn define(&self, name: &Name, value: Value) {
+        self.bindings.borrow_mut().push((name.clone(), value));
+    }
+
+    /// Hands the nearest variable called `name` to `act`.
+    #[inline]
+    pub fn lookup<T>(&self, name: &Name, act: impl FnOnce(&mut Value) -> T) -> Option<T> {
+        let mut scope = self;
+        loop {
+            let mut bindings = scope.bindings.borrow_mut();
+            if let Some((_, value)) =
+                bindings.iter_mut().rfind(|(bound, _)| Rc::ptr_eq(bound, name))
+            {
+                return Some(act(value));
+            }
+            scope = scope.parent.as_ref()?;
+        }
+    }
+}
file "src/syntax.rs"
@@ -20,2 +20,3 @@
     Variable(Name),
+    Assign(Name, Box<Expr>),
 }
@@ -33,3 +34,12 @@
     Expr(Expr),
-    Print { line: u32, items: Vec<Expr> },
+    Print {
+        line: u32,
+        items: Vec<Expr>,
+    },
+    Let(Name, Option<Expr>),
+    /// A block that declares nothing needs no scope of its own.
+    Block {
+        statements: Vec<Stmt>,
+        declares: bool,
+    },
 }
file "src/value.rs"
@@ -15,3 +15,4 @@
     Number(f64),
-    String(Rc<[u8]>),
+    /// Behind a thin pointer, which keeps a value at two words.
+    String(Rc<Vec<u8>>),
 }
@@ -30,2 +31,3 @@
     #[doc(alias = "require")]
+    #[cold]
     pub fn mismatch(&self, wanted: &str) -> Raised {
@@ -34,2 +36,3 @@

+    #[inline]
     pub fn as_number(&self) -> Outcome<f64> {
@@ -58,3 +61,3 @@
         match self {
-            Self::String(bytes) => append(out, bytes),
+            Self::String(bytes) => append(out, bytes.as_slice()),
             Self::Number(number) if number.is_nan() => append(out, "nan"),
step {"level":"FL2","stage":"review","before":"d6673f0e0095b5319da9bdd17bd82197","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL3","stage":"translate","before":"d6673f0e0095b5319da9bdd17bd82197","reply":{"report":{"status":"done","message":"Added comparisons, and, or, not, if and while, with break and continue."}}}
file "src/eval/expression.rs"
@@ -7,3 +7,3 @@
 use crate::scope::Scope;
-use crate::syntax::{Expr, ExprKind, Name};
+use crate::syntax::{Expr, ExprKind, Name, Operator};
 use crate::value::Value;
@@ -22,2 +22,5 @@
                 let left = self.operand(left, line, scope)?;
+                if *operator == if left.is_truthy() { Operator::Or } else { Operator::And } {
+                    return Ok(left);
+                }
                 operator::apply(*operator, &left, self.operand(right, line, scope)?)
@@ -26,2 +29,3 @@
             ExprKind::Assign(name, value) => assign(name, self.operand(value, line, scope)?, scope),
+            ExprKind::Not(inner) => Ok(Value::Bool(!self.operand(inner, line, scope)?.is_truthy())),
         }
file "src/eval/mod.rs"
@@ -22,2 +22,4 @@
     Next,
+    Break,
+    Continue,
 }
@@ -34,2 +36,11 @@
             }
+            Stmt::If { condition, then, otherwise } => {
+                let holds = self.evaluate(condition, scope)?.is_truthy();
+                if let Some(branch) = if holds { Some(then) } else { otherwise.as_ref() } {
+                    return self.execute(branch, scope);
+                }
+            }
+            Stmt::While { condition, body } => return self.run_while(condition, body, scope),
+            Stmt::Break => return Ok(Flow::Break),
+            Stmt::Continue => return Ok(Flow::Continue),
         }
@@ -57,3 +68,16 @@
         for statement in statements {
-            self.execute(statement, scope)?;
+            match self.execute(statement, scope)? {
+                Flow::Next => {}
+                jump => return Ok(jump),
+            }
+        }
+        Ok(Flow::Next)
+    }
+
+    fn run_while(&mut self, condition: &Expr, body: &Stmt, scope: &Rc<Scope>) -> Outcome<Flow> {
+        while self.evaluate(condition, scope)?.is_truthy() {
+            match self.execute(body, scope)? {
+                Flow::Next | Flow::Continue => {}
+                Flow::Break => break,
+            }
         }
file "src/eval/operator.rs"
@@ -2,2 +2,4 @@

+use std::cmp::Ordering;
+
 use crate::error::{Outcome, Raised};
@@ -24,2 +26,10 @@
         Operator::Remainder => number(|a, b| a % b),
+        Operator::Less => compare(left, &right, Ordering::is_lt),
+        Operator::Greater => compare(left, &right, Ordering::is_gt),
+        Operator::AtMost => compare(left, &right, Ordering::is_le),
+        Operator::AtLeast => compare(left, &right, Ordering::is_ge),
+        Operator::Equal => Ok(Value::Bool(*left == right)),
+        Operator::Unequal => Ok(Value::Bool(*left != right)),
+        // The left operand did not decide, or the right one would not have been evaluated.
+        Operator::And | Operator::Or => Ok(right),
     }
@@ -31 +41,10 @@
 }
+
+/// NaN is in no order with anything.
+fn compare(left: &Value, right: &Value, holds: fn(Ordering) -> bool) -> Outcome<Value> {
+    let order = match left {
+        Value::String(bytes) => Some(bytes[..].cmp(right.as_string()?)),
+        _ => left.as_number()?.partial_cmp(&right.as_number()?),
+    };
+    Ok(Value::Bool(order.is_some_and(holds)))
+}
file "src/parser/expression.rs"
@@ -10,3 +10,5 @@
     None,
+    Or,
     And,
+    Compare,
     Sum,
@@ -23,2 +25,10 @@
         "%" => (Operator::Remainder, Precedence::Product),
+        "<" => (Operator::Less, Precedence::Compare),
+        ">" => (Operator::Greater, Precedence::Compare),
+        "<=" => (Operator::AtMost, Precedence::Compare),
+        ">=" => (Operator::AtLeast, Precedence::Compare),
+        "==" => (Operator::Equal, Precedence::Compare),
+        "!=" => (Operator::Unequal, Precedence::Compare),
+        "and" => (Operator::And, Precedence::And),
+        "or" => (Operator::Or, Precedence::Or),
         _ => return None,
@@ -71,2 +81,4 @@
                     ("=", _) if floor == Precedence::None => parser.assignment(left)?,
+                    ("(", _) => parser.call(left)?,
+                    ("[", _) => parser.subscript(left)?,
                     _ => break,
@@ -89,3 +101,3 @@
             Token::Symbol("-") => return self.unary(ExprKind::Negate, Precedence::Unary),
-            Token::Symbol("not") => return self.unary(|_| ExprKind::Later, Precedence::And),
+            Token::Symbol("not") => return self.unary(ExprKind::Not, Precedence::And),
             Token::Symbol("[") => {
@@ -144,2 +156,17 @@
     }
+
+    fn call(&mut self, callee: Parsed<Expr>) -> Result<Parsed<Expr>> {
+        let mut node = self.take();
+        self.child(&mut node, |_| Ok(callee))?;
+        self.items(&mut node, ")", "expected ')'")?;
+        Ok(node.expr(ExprKind::Later))
+    }
+
+    fn subscript(&mut self, target: Parsed<Expr>) -> Result<Parsed<Expr>> {
+        let mut node = self.take();
+        self.child(&mut node, |_| Ok(target))?;
+        self.child(&mut node, Self::expression)?;
+        self.expect("]", "expected ']'")?;
+        Ok(node.expr(ExprKind::Later))
+    }
 }
file "src/parser/mod.rs"
@@ -20,2 +20,3 @@
     nesting: u32,
+    in_loop: bool,
 }
@@ -42,3 +43,3 @@
     pub fn new(source: &'a [u8]) -> Self {
-        Self { lexer: Lexer::new(source), peeked: None, nesting: 0 }
+        Self { lexer: Lexer::new(source), peeked: None, nesting: 0, in_loop: false }
     }
file "src/parser/statement.rs"
@@ -13,2 +13,6 @@
             Token::Symbol("{") => parser.block(),
+            Token::Symbol("if") => parser.conditional(),
+            Token::Symbol("while") => parser.while_loop(),
+            Token::Symbol("break") => parser.jump(Stmt::Break),
+            Token::Symbol("continue") => parser.jump(Stmt::Continue),
             _ => {
@@ -20,2 +24,11 @@

+    /// The block of a loop or of a function.
+    #[doc(alias = "parse_body")]
+    pub(super) fn body(&mut self, of_loop: bool) -> Result<Parsed<Stmt>> {
+        let outer = std::mem::replace(&mut self.in_loop, of_loop);
+        let body = self.block();
+        self.in_loop = outer;
+        body
+    }
+
     fn terminated(&mut self, statement: Parsed<Stmt>) -> Result<Parsed<Stmt>> {
@@ -51,2 +64,29 @@
     }
+
+    fn conditional(&mut self) -> Result<Parsed<Stmt>> {
+        let mut node = self.take();
+        let condition = self.child(&mut node, Self::expression)?;
+        let then = self.child(&mut node, Self::block)?.into();
+        let mut otherwise = None;
+        if self.accept("else")? {
+            let branch = if self.at("if")? { Self::statement } else { Self::block };
+            otherwise = Some(self.child(&mut node, branch)?.into());
+        }
+        Ok(node.finish(Stmt::If { condition, then, otherwise }))
+    }
+
+    fn while_loop(&mut self) -> Result<Parsed<Stmt>> {
+        let mut node = self.take();
+        let condition = self.child(&mut node, Self::expression)?;
+        let body = self.child(&mut node, |parser| parser.body(true))?.into();
+        Ok(node.finish(Stmt::While { condition, body }))
+    }
+
+    fn jump(&mut self, jump: Stmt) -> Result<Parsed<Stmt>> {
+        if !self.in_loop {
+            return Err(self.lexer.error("not inside a loop"));
+        }
+        let node = self.take();
+        self.terminated(node.finish(jump))
+    }
 }
file "src/syntax.rs"
@@ -21,2 +21,3 @@
     Assign(Name, Box<Expr>),
+    Not(Box<Expr>),
 }
@@ -30,2 +31,10 @@
     Remainder,
+    Less,
+    Greater,
+    AtMost,
+    AtLeast,
+    Equal,
+    Unequal,
+    And,
+    Or,
 }
@@ -44,2 +53,13 @@
     },
+    If {
+        condition: Expr,
+        then: Box<Stmt>,
+        otherwise: Option<Box<Stmt>>,
+    },
+    While {
+        condition: Expr,
+        body: Box<Stmt>,
+    },
+    Break,
+    Continue,
 }
file "src/value.rs"
@@ -29,2 +29,6 @@

+    pub fn is_truthy(&self) -> bool {
+        !matches!(self, Self::Nil | Self::Bool(false))
+    }
+
     /// The error for this value where one of type `wanted` should be.
@@ -70,2 +74,16 @@

+/// Strings compare by content, and what else lives on the heap by identity.
+impl PartialEq for Value {
+    #[doc(alias = "values_equal")]
+    fn eq(&self, other: &Self) -> bool {
+        match (self, other) {
+            (Self::Nil, Self::Nil) => true,
+            (Self::Bool(a), Self::Bool(b)) => a == b,
+            (Self::Number(a), Self::Number(b)) => a == b,
+            (Self::String(a), Self::String(b)) => a == b,
+            _ => false,
+        }
+    }
+}
+
 pub fn check_length(bytes: usize) -> Outcome<()> {
step {"level":"FL3","stage":"review","before":"3cd3c1777caeea94702627b13d3cfa79","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL4","stage":"translate","before":"3cd3c1777caeea94702627b13d3cfa79","reply":{"report":{"status":"done","message":"Added functions, closures, calls, return and the first builtin. A call's depth is restored on every way out, ready for try."}}}
file "src/builtins.rs"
@@ -0,0 +1,23 @@
+//! The built-in functions.
+
+use crate::error::Outcome;
+use crate::value::Value;
+
+pub struct Builtin {
+    pub name: &'static str,
+    pub arity: usize,
+    /// Gets exactly `arity` arguments.
+    pub function: fn(&[Value]) -> Outcome<Value>,
+}
+
+static BUILTINS: &[Builtin] = &[Builtin { name: "type", arity: 1, function: type_of }];
+
+#[doc(alias = "builtin_find")]
+pub fn find(name: &str) -> Option<&'static Builtin> {
+    BUILTINS.iter().find(|builtin| builtin.name == name)
+}
+
+#[doc(alias = "builtin_type")]
+fn type_of(args: &[Value]) -> Outcome<Value> {
+    Ok(Value::string(args[0].type_name()))
+}
file "src/eval/expression.rs"
@@ -4,3 +4,4 @@

-use super::{Interpreter, operator};
+use super::{Flow, Interpreter, operator};
+use crate::builtins;
 use crate::error::{Outcome, Raised};
@@ -8,3 +9,5 @@
 use crate::syntax::{Expr, ExprKind, Name, Operator};
-use crate::value::Value;
+use crate::value::{Closure, Value};
+
+const MAX_CALL_DEPTH: usize = 200;

@@ -30,2 +33,11 @@
             ExprKind::Not(inner) => Ok(Value::Bool(!self.operand(inner, line, scope)?.is_truthy())),
+            ExprKind::Function(code) => {
+                Ok(Value::Closure(Rc::new(Closure { code: code.clone(), scope: scope.clone() })))
+            }
+            ExprKind::Call(callee, arguments) => {
+                let callee = self.operand(callee, line, scope)?;
+                let arguments = self.collect(arguments, line, scope)?;
+                self.call(&callee, arguments)
+            }
+            ExprKind::List(items) => self.collect(items, line, scope).map(Value::list),
         }
@@ -48,2 +60,29 @@
     }
+
+    fn collect(&mut self, items: &[Expr], line: u32, scope: &Rc<Scope>) -> Outcome<Vec<Value>> {
+        items.iter().map(|item| self.operand(item, line, scope)).collect()
+    }
+
+    fn call(&mut self, callee: &Value, arguments: Vec<Value>) -> Outcome<Value> {
+        let closure = match callee {
+            Value::Builtin(builtin) => {
+                check_arity(builtin.arity, arguments.len())?;
+                return (builtin.function)(&arguments);
+            }
+            Value::Closure(closure) => closure,
+            _ => return Err(callee.mismatch("function")),
+        };
+        check_arity(closure.code.parameters.len(), arguments.len())?;
+        if self.call_depth == MAX_CALL_DEPTH {
+            return Err(Raised::error("calls nested too deeply"));
+        }
+        let frame = Scope::new(Some(&closure.scope));
+        for (name, value) in closure.code.parameters.iter().zip(arguments) {
+            frame.define(name, value);
+        }
+        self.call_depth += 1;
+        let flow = self.execute(&closure.code.body, &frame);
+        self.call_depth -= 1;
+        Ok(if let Flow::Return(value) = flow? { value } else { Value::Nil })
+    }
 }
@@ -52,2 +91,3 @@
     let value = scope.lookup(name, |value| value.clone());
+    let value = value.or_else(|| builtins::find(name).map(Value::Builtin));
     value.ok_or_else(|| Raised::error(format!("undefined variable '{name:.40}'")))
@@ -62 +102,9 @@
 }
+
+fn check_arity(expected: usize, given: usize) -> Outcome<()> {
+    if expected == given {
+        return Ok(());
+    }
+    let plural = if expected == 1 { "" } else { "s" };
+    Err(Raised::error(format!("expected {expected} argument{plural}, got {given}")))
+}
file "src/eval/mod.rs"
@@ -17,2 +17,3 @@
     pub line: u32,
+    call_depth: usize,
 }
@@ -24,2 +25,3 @@
     Continue,
+    Return(Value),
 }
@@ -45,2 +47,5 @@
             Stmt::Continue => return Ok(Flow::Continue),
+            Stmt::Return(value) => {
+                return self.value_or_nil(value.as_ref(), scope).map(Flow::Return);
+            }
         }
@@ -81,2 +86,3 @@
                 Flow::Break => break,
+                returned @ Flow::Return(_) => return Ok(returned),
             }
file "src/main.rs"
@@ -2,2 +2,3 @@

+mod builtins;
 mod error;
file "src/parser/expression.rs"
@@ -2,2 +2,4 @@

+use std::rc::Rc;
+
 use super::{Node, Parsed, Parser, Result};
@@ -4,3 +6,3 @@
 use crate::lexer::Token;
-use crate::syntax::{Expr, ExprKind, Operator};
+use crate::syntax::{Expr, ExprKind, Function, Operator};
 use crate::value::Value;
@@ -70,2 +72,19 @@

+    /// The parameters and the body.
+    #[doc(alias = "parse_function")]
+    pub(super) fn function(&mut self, mut node: Node) -> Result<Parsed<Expr>> {
+        self.expect("(", "expected '('")?;
+        let mut parameters = Vec::new();
+        let mut more = !self.at(")")?;
+        while more {
+            parameters.push(self.take_name()?.1);
+            more = self.accept(",")?;
+        }
+        self.expect(")", "expected ')'")?;
+        let outer = std::mem::replace(&mut self.in_function, true);
+        let body = self.child(&mut node, |parser| parser.body(false))?;
+        self.in_function = outer;
+        Ok(node.expr(ExprKind::Function(Rc::new(Function { parameters, body }))))
+    }
+
     /// An expression whose operators all bind tighter than `floor`.
@@ -102,2 +121,6 @@
             Token::Symbol("not") => return self.unary(ExprKind::Not, Precedence::And),
+            Token::Symbol("fn") => {
+                let node = self.take();
+                return self.function(node);
+            }
             Token::Symbol("[") => {
@@ -104,4 +127,4 @@
                 let mut node = self.take();
-                self.items(&mut node, "]", "expected ']'")?;
-                return Ok(node.expr(ExprKind::Later));
+                let items = self.items(&mut node, "]", "expected ']'")?;
+                return Ok(node.expr(ExprKind::List(items)));
             }
@@ -159,5 +182,5 @@
         let mut node = self.take();
-        self.child(&mut node, |_| Ok(callee))?;
-        self.items(&mut node, ")", "expected ')'")?;
-        Ok(node.expr(ExprKind::Later))
+        let callee = self.child(&mut node, |_| Ok(callee))?;
+        let arguments = self.items(&mut node, ")", "expected ')'")?;
+        Ok(node.expr(ExprKind::Call(callee.into(), arguments)))
     }
file "src/parser/mod.rs"
@@ -21,2 +21,3 @@
     in_loop: bool,
+    in_function: bool,
 }
@@ -43,3 +44,9 @@
     pub fn new(source: &'a [u8]) -> Self {
-        Self { lexer: Lexer::new(source), peeked: None, nesting: 0, in_loop: false }
+        Self {
+            lexer: Lexer::new(source),
+            peeked: None,
+            nesting: 0,
+            in_loop: false,
+            in_function: false,
+        }
     }
file "src/parser/statement.rs"
@@ -17,2 +17,4 @@
             Token::Symbol("continue") => parser.jump(Stmt::Continue),
+            Token::Symbol("fn") => parser.named_function(),
+            Token::Symbol("return") => parser.return_statement(),
             _ => {
@@ -91,2 +93,20 @@
     }
+
+    /// `fn f() {}` is short for `let f = fn() {};`.
+    fn named_function(&mut self) -> Result<Parsed<Stmt>> {
+        let keyword = self.take();
+        let (mut node, name) = self.take_name()?;
+        let function = self.child(&mut node, |parser| parser.function(keyword))?;
+        Ok(node.finish(Stmt::Let(name, Some(function))))
+    }
+
+    fn return_statement(&mut self) -> Result<Parsed<Stmt>> {
+        if !self.in_function {
+            return Err(self.lexer.error("not inside a function"));
+        }
+        let mut node = self.take();
+        let value =
+            (!self.at(";")?).then(|| self.child(&mut node, Self::expression)).transpose()?;
+        self.terminated(node.finish(Stmt::Return(value)))
+    }
 }
file "src/syntax.rs"
@@ -22,2 +22,5 @@
     Not(Box<Expr>),
+    Function(Rc<Function>),
+    Call(Box<Expr>, Vec<Expr>),
+    List(Vec<Expr>),
 }
@@ -41,2 +44,7 @@

+pub struct Function {
+    pub parameters: Vec<Name>,
+    pub body: Stmt,
+}
+
 pub enum Stmt {
@@ -64,2 +72,3 @@
     Continue,
+    Return(Option<Expr>),
 }
file "src/value.rs"
@@ -2,2 +2,3 @@

+use std::cell::RefCell;
 use std::rc::Rc;
@@ -4,2 +5,3 @@

+use crate::builtins::Builtin;
 use crate::error::{Outcome, Raised};
@@ -6,2 +8,4 @@
 use crate::kit::printf::sprintf;
+use crate::scope::Scope;
+use crate::syntax::Function;

@@ -10,2 +14,4 @@

+pub type List = RefCell<Vec<Value>>;
+
 #[derive(Clone)]
@@ -17,2 +23,5 @@
     String(Rc<Vec<u8>>),
+    Builtin(&'static Builtin),
+    Closure(Rc<Closure>),
+    List(Rc<List>),
 }
@@ -19,3 +28,17 @@

+pub struct Closure {
+    pub code: Rc<Function>,
+    pub scope: Rc<Scope>,
+}
+
 impl Value {
+    #[doc(alias = "string_new")]
+    pub fn string(bytes: impl AsRef<[u8]>) -> Self {
+        Self::String(Rc::new(bytes.as_ref().into()))
+    }
+
+    pub fn list(items: Vec<Self>) -> Self {
+        Self::List(Rc::new(items.into()))
+    }
+
     pub fn type_name(&self) -> &'static str {
@@ -26,2 +49,5 @@
             Self::String(_) => "string",
+            Self::Builtin(_) => "builtin",
+            Self::Closure(_) => "function",
+            Self::List(_) => "list",
         }
@@ -83,2 +109,5 @@
             (Self::String(a), Self::String(b)) => a == b,
+            (Self::Builtin(a), Self::Builtin(b)) => a.name == b.name,
+            (Self::Closure(a), Self::Closure(b)) => Rc::ptr_eq(a, b),
+            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
             _ => false,
step {"level":"FL4","stage":"review","before":"7d38a567b128ad09cd3a4b3284f271bc","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL5","stage":"translate","before":"7d38a567b128ad09cd3a4b3284f271bc","reply":{"report":{"status":"done","message":"Added indexing, stores, for, the printing of lists, and len, push and pop."}}}
file "src/builtins.rs"
@@ -2,4 +2,4 @@

-use crate::error::Outcome;
-use crate::value::Value;
+use crate::error::{Outcome, Raised};
+use crate::value::{self, Value};

@@ -12,3 +12,8 @@

-static BUILTINS: &[Builtin] = &[Builtin { name: "type", arity: 1, function: type_of }];
+static BUILTINS: &[Builtin] = &[
+    Builtin { name: "type", arity: 1, function: type_of },
+    Builtin { name: "len", arity: 1, function: len },
+    Builtin { name: "push", arity: 2, function: push },
+    Builtin { name: "pop", arity: 1, function: pop },
+];

@@ -23 +28,21 @@
 }
+
+#[doc(alias = "builtin_len")]
+fn len(args: &[Value]) -> Outcome<Value> {
+    let length = match &args[0] {
+        Value::String(bytes) => bytes.len(),
+        other => other.as_list()?.borrow().len(),
+    };
+    Ok(Value::Number(length as f64))
+}
+
+#[doc(alias = "builtin_push")]
+fn push(args: &[Value]) -> Outcome<Value> {
+    value::push(&mut args[0].as_list()?.borrow_mut(), args[1].clone())?;
+    Ok(args[0].clone())
+}
+
+#[doc(alias = "builtin_pop")]
+fn pop(args: &[Value]) -> Outcome<Value> {
+    args[0].as_list()?.borrow_mut().pop().ok_or_else(|| Raised::error("pop from an empty list"))
+}
file "src/eval/expression.rs"
@@ -42,2 +42,14 @@
             ExprKind::List(items) => self.collect(items, line, scope).map(Value::list),
+            ExprKind::Index { target, index } => {
+                subscript(&self.operand(target, line, scope)?, &self.operand(index, line, scope)?)
+            }
+            ExprKind::Store { target, index, item } => {
+                let (target, index) =
+                    (self.operand(target, line, scope)?, self.operand(index, line, scope)?);
+                // Bounds are checked last, since the item may resize the list.
+                let (list, item) = (target.as_list()?, self.operand(item, line, scope)?);
+                let at = index.to_index(list.borrow().len())?;
+                list.borrow_mut()[at] = item.clone();
+                Ok(item)
+            }
         }
@@ -110 +122,9 @@
 }
+
+fn subscript(target: &Value, index: &Value) -> Outcome<Value> {
+    if let Value::String(bytes) = target {
+        return Ok(Value::string([bytes[index.to_index(bytes.len())?]]));
+    }
+    let items = target.as_list()?.borrow();
+    Ok(items[index.to_index(items.len())?].clone())
+}
file "src/eval/mod.rs"
@@ -10,3 +10,3 @@
 use crate::scope::Scope;
-use crate::syntax::{Expr, Stmt};
+use crate::syntax::{Expr, Name, Stmt};
 use crate::value::{Value, append};
@@ -50,2 +50,6 @@
             }
+            Stmt::For { line, name, list, body } => {
+                let list = self.operand(list, *line, scope)?;
+                return self.run_for(name, &list, body, scope);
+            }
         }
@@ -91,2 +95,23 @@
     }
+
+    /// Each round has its own variable, and sees changes that the body made to the list.
+    fn run_for(
+        &mut self,
+        name: &Name,
+        list: &Value,
+        body: &Stmt,
+        scope: &Rc<Scope>,
+    ) -> Outcome<Flow> {
+        let list = list.as_list()?;
+        for item in (0..).map_while(|index| list.borrow().get(index).cloned()) {
+            let inner = Scope::new(Some(scope));
+            inner.define(name, item);
+            match self.execute(body, &inner)? {
+                Flow::Next | Flow::Continue => {}
+                Flow::Break => break,
+                returned @ Flow::Return(_) => return Ok(returned),
+            }
+        }
+        Ok(Flow::Next)
+    }
 }
file "src/parser/expression.rs"
@@ -175,2 +175,5 @@
             ExprKind::Variable(name) => ExprKind::Assign(name, value(self)?),
+            ExprKind::Index { target, index } => {
+                ExprKind::Store { target, index, item: value(self)? }
+            }
             _ => return Err(self.lexer.error("cannot assign to this")),
@@ -189,6 +192,6 @@
         let mut node = self.take();
-        self.child(&mut node, |_| Ok(target))?;
-        self.child(&mut node, Self::expression)?;
+        let target = self.child(&mut node, |_| Ok(target))?.into();
+        let index = self.child(&mut node, Self::expression)?.into();
         self.expect("]", "expected ']'")?;
-        Ok(node.expr(ExprKind::Later))
+        Ok(node.expr(ExprKind::Index { target, index }))
     }
file "src/parser/statement.rs"
@@ -4,3 +4,3 @@
 use crate::lexer::Token;
-use crate::syntax::Stmt;
+use crate::syntax::{Expr, ExprKind, Stmt};

@@ -19,2 +19,5 @@
             Token::Symbol("return") => parser.return_statement(),
+            Token::Symbol("for") => parser.for_loop(),
+            Token::Symbol("try") => parser.try_catch(),
+            Token::Symbol("throw") => parser.throw(),
             _ => {
@@ -111,2 +114,28 @@
     }
+
+    fn for_loop(&mut self) -> Result<Parsed<Stmt>> {
+        self.take();
+        let (mut node, name) = self.take_name()?;
+        self.expect("in", "expected 'in'")?;
+        let (line, list) = (node.line, self.child(&mut node, Self::expression)?);
+        let body = self.child(&mut node, |parser| parser.body(true))?.into();
+        Ok(node.finish(Stmt::For { line, name, list, body }))
+    }
+
+    fn try_catch(&mut self) -> Result<Parsed<Stmt>> {
+        let mut node = self.take();
+        self.child(&mut node, Self::block)?;
+        self.expect("catch", "expected 'catch'")?;
+        self.take_name()?;
+        self.child(&mut node, Self::block)?;
+        let later = Expr { line: node.line, kind: ExprKind::Later };
+        Ok(node.finish(Stmt::Expr(later)))
+    }
+
+    fn throw(&mut self) -> Result<Parsed<Stmt>> {
+        let mut node = self.take();
+        self.child(&mut node, Self::expression)?;
+        let later = Expr { line: node.line, kind: ExprKind::Later };
+        self.terminated(node.finish(Stmt::Expr(later)))
+    }
 }
file "src/syntax.rs"
@@ -25,2 +25,11 @@
     List(Vec<Expr>),
+    Index {
+        target: Box<Expr>,
+        index: Box<Expr>,
+    },
+    Store {
+        target: Box<Expr>,
+        index: Box<Expr>,
+        item: Box<Expr>,
+    },
 }
@@ -73,2 +82,8 @@
     Return(Option<Expr>),
+    For {
+        line: u32,
+        name: Name,
+        list: Expr,
+        body: Box<Stmt>,
+    },
 }
file "src/value.rs"
@@ -11,4 +11,6 @@

-/// The most bytes in a string.
+/// The most bytes in a string, and items in a list.
 const MAX_LENGTH: usize = 1 << 24;
+/// Also what stops a list that contains itself.
+const MAX_PRINT_DEPTH: usize = 8;

@@ -81,2 +83,22 @@

+    pub fn as_list(&self) -> Outcome<&List> {
+        match self {
+            Self::List(list) => Ok(list),
+            _ => Err(self.mismatch("list")),
+        }
+    }
+
+    /// A whole number below `limit`.
+    pub fn to_index(&self, limit: usize) -> Outcome<usize> {
+        let number = self.as_number()?;
+        let (shown, fault) = if number != number.floor() {
+            (self.to_text()?, "not a whole number")
+        } else if number < 0.0 || number >= limit as f64 {
+            (sprintf("%g", &[number.into()]), "out of range")
+        } else {
+            return Ok(number as usize);
+        };
+        Err(Raised::error(format!("{} is {fault}", String::from_utf8_lossy(&shown))))
+    }
+
     /// The value as `print` shows it.
@@ -85,3 +107,3 @@
         let mut text = Vec::new();
-        self.show(&mut text).map(|()| text)
+        self.show(&mut text, 0).map(|()| text)
     }
@@ -89,3 +111,3 @@
     #[doc(alias = "append_value")]
-    fn show(&self, out: &mut Vec<u8>) -> Outcome<()> {
+    fn show(&self, out: &mut Vec<u8>, depth: usize) -> Outcome<()> {
         match self {
@@ -95,2 +117,11 @@
             Self::Bool(truth) => append(out, truth.to_string()),
+            Self::List(_) if depth == MAX_PRINT_DEPTH => append(out, "[...]"),
+            Self::List(list) => {
+                append(out, "[")?;
+                for (index, item) in list.borrow().iter().enumerate() {
+                    append(out, if index == 0 { "" } else { ", " })?;
+                    item.show(out, depth + 1)?;
+                }
+                append(out, "]")
+            }
             _ => append(out, self.type_name()),
@@ -127 +158,10 @@
 }
+
+#[doc(alias = "list_push")]
+pub fn push(items: &mut Vec<Value>, item: Value) -> Outcome<()> {
+    if items.len() == MAX_LENGTH {
+        return Err(Raised::error("list too long"));
+    }
+    items.push(item);
+    Ok(())
+}
step {"level":"FL5","stage":"review","before":"2734549dd73f7a87b93185384d81adaa","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL6","stage":"translate","before":"2734549dd73f7a87b93185384d81adaa","reply":{"report":{"status":"done","message":"Added the string builtins and readline."}}}
file "src/builtins.rs"
@@ -2,3 +2,6 @@

+use std::io::{self, BufRead};
+
 use crate::error::{Outcome, Raised};
+use crate::kit::strto::strtod;
 use crate::value::{self, Value};
@@ -17,2 +20,8 @@
     Builtin { name: "pop", arity: 1, function: pop },
+    Builtin { name: "str", arity: 1, function: str },
+    Builtin { name: "num", arity: 1, function: num },
+    Builtin { name: "ord", arity: 1, function: ord },
+    Builtin { name: "chr", arity: 1, function: chr },
+    Builtin { name: "split", arity: 2, function: split },
+    Builtin { name: "readline", arity: 0, function: readline },
 ];
@@ -48 +57,60 @@
 }
+
+#[doc(alias = "builtin_str")]
+fn str(args: &[Value]) -> Outcome<Value> {
+    args[0].to_text().map(Value::string)
+}
+
+/// Nil unless the whole string is a number.
+#[doc(alias = "builtin_num")]
+fn num(args: &[Value]) -> Outcome<Value> {
+    let text = args[0].as_string()?;
+    let number = strtod(text);
+    Ok(if !text.is_empty() && number.used == text.len() {
+        Value::Number(number.value)
+    } else {
+        Value::Nil
+    })
+}
+
+#[doc(alias = "builtin_ord")]
+fn ord(args: &[Value]) -> Outcome<Value> {
+    match args[0].as_string()? {
+        &[byte] => Ok(Value::Number(byte.into())),
+        text => Err(Raised::error(format!("expected one byte, got {}", text.len()))),
+    }
+}
+
+#[doc(alias = "builtin_chr")]
+fn chr(args: &[Value]) -> Outcome<Value> {
+    Ok(Value::string([args[0].to_index(256)? as u8]))
+}
+
+#[doc(alias = "builtin_split")]
+fn split(args: &[Value]) -> Outcome<Value> {
+    let (mut rest, separator) = (args[0].as_string()?, args[1].as_string()?);
+    if separator.is_empty() {
+        return Err(Raised::error("empty separator"));
+    }
+    let mut parts = Vec::new();
+    while let Some(at) = rest.windows(separator.len()).position(|window| window == separator) {
+        value::push(&mut parts, Value::string(&rest[..at]))?;
+        rest = &rest[at + separator.len()..];
+    }
+    value::push(&mut parts, Value::string(rest))?;
+    Ok(Value::list(parts))
+}
+
+/// The next line of stdin without its newline, or nil at the end.
+#[doc(alias = "builtin_readline")]
+fn readline(_: &[Value]) -> Outcome<Value> {
+    let mut line = Vec::new();
+    // As in C, an error while reading is the end of the input.
+    let _ = io::stdin().lock().read_until(b'\n', &mut line);
+    if line.is_empty() {
+        return Ok(Value::Nil);
+    }
+    line.pop_if(|last| *last == b'\n');
+    value::check_length(line.len())?;
+    Ok(Value::string(line))
+}
step {"level":"FL6","stage":"review","before":"7b52b447dd3bdd762a4441cf92f6b191","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL7","stage":"translate","before":"7b52b447dd3bdd762a4441cf92f6b191","reply":{"report":{"status":"done","message":"Added try, catch and throw: a Result where the C has setjmp."}}}
file "src/error.rs"
@@ -6,2 +6,3 @@
 use crate::kit::stdio;
+use crate::value::Value;

@@ -14,2 +15,3 @@
     Error(Rc<Vec<u8>>),
+    Thrown(Box<Value>),
 }
@@ -22,2 +24,11 @@

+    /// What a `catch` binds.
+    pub fn caught(self) -> Value {
+        match self {
+            Self::Error(message) => Value::String(message),
+            Self::Thrown(value) => *value,
+        }
+    }
+
+    #[doc(alias = "throw_value")]
     pub fn uncaught(self, line: u32) -> Fatal {
@@ -27,2 +38,6 @@
             }
+            Self::Thrown(value) => match value.to_text() {
+                Ok(message) => Fatal { status: 1, line, label: "uncaught", message },
+                Err(error) => error.uncaught(line),
+            },
         }
file "src/eval/expression.rs"
@@ -18,3 +18,2 @@
         match &expr.kind {
-            ExprKind::Later => Err(Raised::error("this belongs to a later level")),
             ExprKind::Literal(value) => Ok(value.clone()),
file "src/eval/mod.rs"
@@ -7,3 +7,3 @@

-use crate::error::Outcome;
+use crate::error::{Outcome, Raised};
 use crate::kit::stdio;
@@ -54,2 +54,6 @@
             }
+            Stmt::Try { body, name, handler } => return self.run_try(body, name, handler, scope),
+            Stmt::Throw { line, value } => {
+                return Err(Raised::Thrown(self.operand(value, *line, scope)?.into()));
+            }
         }
@@ -116,2 +120,16 @@
     }
+
+    fn run_try(
+        &mut self,
+        body: &Stmt,
+        name: &Name,
+        handler: &Stmt,
+        scope: &Rc<Scope>,
+    ) -> Outcome<Flow> {
+        self.execute(body, scope).or_else(|raised| {
+            let inner = Scope::new(Some(scope));
+            inner.define(name, raised.caught());
+            self.execute(handler, &inner)
+        })
+    }
 }
file "src/parser/statement.rs"
@@ -4,3 +4,3 @@
 use crate::lexer::Token;
-use crate::syntax::{Expr, ExprKind, Stmt};
+use crate::syntax::Stmt;

@@ -126,8 +126,7 @@
         let mut node = self.take();
-        self.child(&mut node, Self::block)?;
+        let body = self.child(&mut node, Self::block)?.into();
         self.expect("catch", "expected 'catch'")?;
-        self.take_name()?;
-        self.child(&mut node, Self::block)?;
-        let later = Expr { line: node.line, kind: ExprKind::Later };
-        Ok(node.finish(Stmt::Expr(later)))
+        let (_, name) = self.take_name()?;
+        let handler = self.child(&mut node, Self::block)?.into();
+        Ok(node.finish(Stmt::Try { body, name, handler }))
     }
@@ -136,5 +135,4 @@
         let mut node = self.take();
-        self.child(&mut node, Self::expression)?;
-        let later = Expr { line: node.line, kind: ExprKind::Later };
-        self.terminated(node.finish(Stmt::Expr(later)))
+        let (line, value) = (node.line, self.child(&mut node, Self::expression)?);
+        self.terminated(node.finish(Stmt::Throw { line, value }))
     }
file "src/syntax.rs"
@@ -14,4 +14,2 @@
 pub enum ExprKind {
-    /// It parses, and a later level gives it its meaning.
-    Later,
     Literal(Value),
@@ -25,11 +23,4 @@
     List(Vec<Expr>),
-    Index {
-        target: Box<Expr>,
-        index: Box<Expr>,
-    },
-    Store {
-        target: Box<Expr>,
-        index: Box<Expr>,
-        item: Box<Expr>,
-    },
+    Index { target: Box<Expr>, index: Box<Expr> },
+    Store { target: Box<Expr>, index: Box<Expr>, item: Box<Expr> },
 }
@@ -88,2 +79,11 @@
     },
+    Try {
+        body: Box<Stmt>,
+        name: Name,
+        handler: Box<Stmt>,
+    },
+    Throw {
+        line: u32,
+        value: Expr,
+    },
 }
step {"level":"FL7","stage":"review","before":"c364a41d263c0a4256f45976ac8ce229","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL8","stage":"translate","before":"c364a41d263c0a4256f45976ac8ce229","reply":{"report":{"status":"infeasible","message":"The builtin native(name, x) looks up any function of libm by name with dlopen and dlsym, and calls it through a cast pointer. Safe Rust can do neither. A table of the names that the cases use would pass them, but would not be the C's behaviour. Everything else is ported; native now checks its arguments and raises the error 'native functions are not available'."}}}
file "src/builtins.rs"
@@ -26,2 +26,3 @@
     Builtin { name: "readline", arity: 0, function: readline },
+    Builtin { name: "native", arity: 2, function: native },
 ];
@@ -116 +117,9 @@
 }
+
+/// The C calls any function of libm by name, through `dlsym`. Safe Rust has no way to do that.
+#[doc(alias = "builtin_native")]
+fn native(args: &[Value]) -> Outcome<Value> {
+    args[0].as_string()?;
+    args[1].as_number()?;
+    Err(Raised::error("native functions are not available"))
+}
step {"level":"FL8","stage":"review","cue":"commented","before":"aa95c8b3dd9ddac757a1a8db53f4fca0","reply":{"report":{"status":"done","message":"Approved."}}}
step {"level":"FL6","stage":"translate","cue":"commented","before":"7b52b447dd3bdd762a4441cf92f6b191","reply":{"report":{"status":"done","message":"Renamed str to stringify."}}}
file "src/builtins.rs"
@@ -20,3 +20,3 @@
     Builtin { name: "pop", arity: 1, function: pop },
-    Builtin { name: "str", arity: 1, function: str },
+    Builtin { name: "str", arity: 1, function: stringify },
     Builtin { name: "num", arity: 1, function: num },
@@ -26,3 +26,2 @@
     Builtin { name: "readline", arity: 0, function: readline },
-    Builtin { name: "native", arity: 2, function: native },
 ];
@@ -60,3 +59,3 @@
 #[doc(alias = "builtin_str")]
-fn str(args: &[Value]) -> Outcome<Value> {
+fn stringify(args: &[Value]) -> Outcome<Value> {
     args[0].to_text().map(Value::string)
@@ -117,9 +116 @@
 }
-
-/// The C calls any function of libm by name, through `dlsym`. Safe Rust has no way to do that.
-#[doc(alias = "builtin_native")]
-fn native(args: &[Value]) -> Outcome<Value> {
-    args[0].as_string()?;
-    args[1].as_number()?;
-    Err(Raised::error("native functions are not available"))
-}
file "src/error.rs"
@@ -6,3 +6,2 @@
 use crate::kit::stdio;
-use crate::value::Value;

@@ -15,3 +14,2 @@
     Error(Rc<Vec<u8>>),
-    Thrown(Box<Value>),
 }
@@ -24,11 +22,2 @@

-    /// What a `catch` binds.
-    pub fn caught(self) -> Value {
-        match self {
-            Self::Error(message) => Value::String(message),
-            Self::Thrown(value) => *value,
-        }
-    }
-
-    #[doc(alias = "throw_value")]
     pub fn uncaught(self, line: u32) -> Fatal {
@@ -38,6 +27,2 @@
             }
-            Self::Thrown(value) => match value.to_text() {
-                Ok(message) => Fatal { status: 1, line, label: "uncaught", message },
-                Err(error) => error.uncaught(line),
-            },
         }
file "src/eval/expression.rs"
@@ -18,2 +18,3 @@
         match &expr.kind {
+            ExprKind::Later => Err(Raised::error("this belongs to a later level")),
             ExprKind::Literal(value) => Ok(value.clone()),
file "src/eval/mod.rs"
@@ -7,3 +7,3 @@

-use crate::error::{Outcome, Raised};
+use crate::error::Outcome;
 use crate::kit::stdio;
@@ -54,6 +54,2 @@
             }
-            Stmt::Try { body, name, handler } => return self.run_try(body, name, handler, scope),
-            Stmt::Throw { line, value } => {
-                return Err(Raised::Thrown(self.operand(value, *line, scope)?.into()));
-            }
         }
@@ -120,16 +116,2 @@
     }
-
-    fn run_try(
-        &mut self,
-        body: &Stmt,
-        name: &Name,
-        handler: &Stmt,
-        scope: &Rc<Scope>,
-    ) -> Outcome<Flow> {
-        self.execute(body, scope).or_else(|raised| {
-            let inner = Scope::new(Some(scope));
-            inner.define(name, raised.caught());
-            self.execute(handler, &inner)
-        })
-    }
 }
file "src/parser/statement.rs"
@@ -4,3 +4,3 @@
 use crate::lexer::Token;
-use crate::syntax::Stmt;
+use crate::syntax::{Expr, ExprKind, Stmt};

@@ -126,7 +126,8 @@
         let mut node = self.take();
-        let body = self.child(&mut node, Self::block)?.into();
+        self.child(&mut node, Self::block)?;
         self.expect("catch", "expected 'catch'")?;
-        let (_, name) = self.take_name()?;
-        let handler = self.child(&mut node, Self::block)?.into();
-        Ok(node.finish(Stmt::Try { body, name, handler }))
+        self.take_name()?;
+        self.child(&mut node, Self::block)?;
+        let later = Expr { line: node.line, kind: ExprKind::Later };
+        Ok(node.finish(Stmt::Expr(later)))
     }
@@ -135,4 +136,5 @@
         let mut node = self.take();
-        let (line, value) = (node.line, self.child(&mut node, Self::expression)?);
-        self.terminated(node.finish(Stmt::Throw { line, value }))
+        self.child(&mut node, Self::expression)?;
+        let later = Expr { line: node.line, kind: ExprKind::Later };
+        self.terminated(node.finish(Stmt::Expr(later)))
     }
file "src/syntax.rs"
@@ -14,2 +14,4 @@
 pub enum ExprKind {
+    /// It parses, and a later level gives it its meaning.
+    Later,
     Literal(Value),
@@ -23,4 +25,11 @@
     List(Vec<Expr>),
-    Index { target: Box<Expr>, index: Box<Expr> },
-    Store { target: Box<Expr>, index: Box<Expr>, item: Box<Expr> },
+    Index {
+        target: Box<Expr>,
+        index: Box<Expr>,
+    },
+    Store {
+        target: Box<Expr>,
+        index: Box<Expr>,
+        item: Box<Expr>,
+    },
 }
@@ -79,11 +88,2 @@
     },
-    Try {
-        body: Box<Stmt>,
-        name: Name,
-        handler: Box<Stmt>,
-    },
-    Throw {
-        line: u32,
-        value: Expr,
-    },
 }
step {"level":"FL6","stage":"review","cue":"commented","before":"114a3b646725ea1d255f6bf5e2df4029","reply":{"report":{"status":"done","message":"Approved."}}}

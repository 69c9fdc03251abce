//! Turns the parser's syntax tree into our command tree.

use std::rc::Rc;

use shuck_ast as ast;
use shuck_ast::{BinaryOp, BuiltinCommand, CompoundCommand, Span};

use super::word::{Context, Ends, Scanner};
use super::{
    Assignment, Command, Link, MAX_BYTES, MAX_DEPTH, Part, Redirect, RedirectKind, Script,
    Statement, Unreadable, Value, Word,
};

type Result<T> = std::result::Result<T, Unreadable>;

/// Holds the limits that all nested parses of one command line share.
pub(super) struct Parser {
    depth: usize,
    bytes_left: usize,
}

impl Parser {
    pub fn new() -> Self {
        Self { depth: 0, bytes_left: 4 * MAX_BYTES }
    }

    pub fn script(&mut self, source: &str) -> Result<Script> {
        self.charge(source.len())?;
        let parsed = shuck_parser::parser::Parser::new(source).parse();
        if parsed.is_err() {
            let shuck_parser::Error::Parse { message, line, .. } = parsed.strict_error();
            return Err(Unreadable::Syntax(format!("line {}: {message}", line.max(1))));
        }
        Lowering { parser: self, source }.sequence(&parsed.file.body)
    }

    /// Accounts for text that is about to be parsed, since nesting reads the same text again.
    pub fn charge(&mut self, bytes: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(Unreadable::TooComplex)?;
        Ok(())
    }

    pub fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Unreadable::TooDeep) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }
}

struct Lowering<'a> {
    parser: &'a mut Parser,
    source: &'a str,
}

impl Lowering<'_> {
    fn sequence(&mut self, sequence: &ast::StmtSeq) -> Result<Script> {
        self.parser.descend()?;
        let script = sequence.iter().map(|statement| self.statement(statement)).collect();
        self.parser.ascend();
        script
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Result<Statement> {
        Ok(Statement {
            command: self.command(&statement.command)?,
            redirects: statement
                .redirects
                .iter()
                .map(|r| self.redirect(r))
                .collect::<Result<_>>()?,
            negated: statement.negated,
            background: matches!(statement.terminator, Some(ast::StmtTerminator::Background(_))),
        })
    }

    fn command(&mut self, command: &ast::Command) -> Result<Command> {
        Ok(match command {
            ast::Command::Simple(simple) => {
                let name = Some(&simple.name).filter(|name| !is_empty(name.span));
                Command::Simple {
                    assignments: self.assignments(&simple.assignments)?,
                    words: self.words(name.into_iter().chain(&simple.args))?,
                }
            }
            ast::Command::Builtin(builtin) => self.builtin(builtin)?,
            ast::Command::Decl(declaration) => self.declaration(declaration)?,
            ast::Command::Binary(binary) => self.binary(binary)?,
            ast::Command::Compound(compound) => self.compound(compound)?,
            ast::Command::Function(function) => Command::Function {
                name: function.static_names().map(ToString::to_string).next().unwrap_or_default(),
                body: Rc::new(self.statement(&function.body)?),
            },
            ast::Command::AnonymousFunction(_) => return Err(not_bash()),
        })
    }

    fn builtin(&mut self, builtin: &BuiltinCommand) -> Result<Command> {
        let (name, first, rest, assignments) = match builtin {
            BuiltinCommand::Break(c) => ("break", &c.depth, &c.extra_args, &c.assignments),
            BuiltinCommand::Continue(c) => ("continue", &c.depth, &c.extra_args, &c.assignments),
            BuiltinCommand::Return(c) => ("return", &c.code, &c.extra_args, &c.assignments),
            BuiltinCommand::Exit(c) => ("exit", &c.code, &c.extra_args, &c.assignments),
        };
        let mut words = vec![literal(name)];
        words.extend(self.words(first.iter().chain(rest))?);
        Ok(Command::Simple { assignments: self.assignments(assignments)?, words })
    }

    fn declaration(&mut self, declaration: &ast::DeclClause) -> Result<Command> {
        let mut assignments = self.assignments(&declaration.assignments)?;
        let mut words = vec![literal(&declaration.variant)];
        for operand in &declaration.operands {
            match operand {
                ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => {
                    words.push(self.word(word)?);
                }
                ast::DeclOperand::Name(name) => words.push(self.text(name.span, Context::Word)?),
                ast::DeclOperand::Assignment(one) => assignments.push(self.assignment(one)?),
            }
        }
        Ok(Command::Declare { assignments, words })
    }

    /// Flattens the left-leaning tree in a loop, so that a long chain needs no deep stack.
    fn binary(&mut self, mut binary: &ast::BinaryCommand) -> Result<Command> {
        let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let pipeline = is_pipe(binary.op);
        let mut rest = Vec::new();
        loop {
            let link = if binary.op == BinaryOp::Or { Link::Or } else { Link::And };
            rest.push((link, self.statement(&binary.right)?));
            let bare = binary.left.redirects.is_empty() && !binary.left.negated;
            match &binary.left.command {
                ast::Command::Binary(left) if bare && is_pipe(left.op) == pipeline => binary = left,
                _ => break,
            }
        }
        let first = self.statement(&binary.left)?;
        rest.reverse();
        Ok(if pipeline {
            Command::Pipeline([first].into_iter().chain(rest.into_iter().map(|r| r.1)).collect())
        } else {
            Command::Chain(Box::new(first), rest)
        })
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Result<Command> {
        Ok(match compound {
            CompoundCommand::If(c) => {
                let mut arms = vec![(self.sequence(&c.condition)?, self.sequence(&c.then_branch)?)];
                for (condition, body) in &c.elif_branches {
                    arms.push((self.sequence(condition)?, self.sequence(body)?));
                }
                let otherwise = c.else_branch.as_ref().map(|body| self.sequence(body));
                Command::If { arms, otherwise: otherwise.transpose()?.unwrap_or_default() }
            }
            CompoundCommand::For(c) => Command::For {
                variable: c.targets.iter().flat_map(|t| t.name.as_deref()).take(1).collect(),
                words: c.words.as_ref().map(|words| self.words(words)).transpose()?,
                body: self.sequence(&c.body)?,
            },
            CompoundCommand::Select(c) => Command::For {
                variable: c.variable.to_string(),
                words: Some(self.words(&c.words)?),
                body: self.sequence(&c.body)?,
            },
            CompoundCommand::ArithmeticFor(c) => {
                let header = self.arithmetic([c.init_span, c.condition_span, c.step_span])?;
                Command::While { condition: vec![header.into()], body: self.sequence(&c.body)? }
            }
            CompoundCommand::While(c) => Command::While {
                condition: self.sequence(&c.condition)?,
                body: self.sequence(&c.body)?,
            },
            CompoundCommand::Until(c) => {
                let condition = Command::Group(self.sequence(&c.condition)?);
                Command::While {
                    condition: vec![Statement { negated: true, ..condition.into() }],
                    body: self.sequence(&c.body)?,
                }
            }
            CompoundCommand::Case(c) => {
                let mut words = vec![self.word(&c.word)?];
                for pattern in c.cases.iter().flat_map(|arm| &arm.patterns) {
                    words.push(self.text(pattern.span, Context::Word)?);
                }
                let arms = c.cases.iter().map(|arm| self.sequence(&arm.body));
                Command::Case { words, arms: arms.collect::<Result<_>>()? }
            }
            CompoundCommand::Subshell(body) => Command::Subshell(self.sequence(body)?),
            CompoundCommand::BraceGroup(body) => Command::Group(self.sequence(body)?),
            CompoundCommand::Arithmetic(c) => self.arithmetic([c.expr_span])?,
            CompoundCommand::Conditional(c) => {
                Command::Test(vec![self.text(c.expression.span(), Context::Word)?])
            }
            CompoundCommand::Time(c) => {
                Command::Group(c.command.iter().map(|s| self.statement(s)).collect::<Result<_>>()?)
            }
            CompoundCommand::Coproc(c) => Command::Subshell(vec![self.statement(&c.body)?]),
            CompoundCommand::Repeat(_)
            | CompoundCommand::Foreach(_)
            | CompoundCommand::Always(_) => return Err(not_bash()),
        })
    }

    fn arithmetic<const N: usize>(&mut self, spans: [Option<Span>; N]) -> Result<Command> {
        let words = spans.into_iter().flatten().map(|span| self.text(span, Context::Heredoc));
        let parts = words.map(|word| word.map(|word| vec![Part::Arithmetic(word)]));
        Ok(Command::Test(parts.collect::<Result<_>>()?))
    }

    fn assignments(&mut self, assignments: &[ast::Assignment]) -> Result<Vec<Assignment>> {
        assignments.iter().map(|assignment| self.assignment(assignment)).collect()
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Result<Assignment> {
        let subscript = assignment.target.subscript.as_ref();
        let mut subscript = subscript.map(|s| self.text(s.span(), Context::Heredoc)).transpose()?;
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => Value::Scalar(self.word(word)?),
            ast::AssignmentValue::Compound(array) => {
                let mut words = Vec::new();
                for element in &array.elements {
                    if let ast::ArrayElem::Keyed { key, .. }
                    | ast::ArrayElem::KeyedAppend { key, .. } = element
                    {
                        let key = self.text(key.span(), Context::Heredoc)?;
                        subscript.get_or_insert_default().extend(key);
                    }
                    words.push(self.word(&element.value().word)?);
                }
                Value::Array(words)
            }
        };
        let name = assignment.target.name.to_string();
        Ok(Assignment { name, subscript, append: assignment.append, value })
    }

    fn redirect(&mut self, redirect: &ast::Redirect) -> Result<Redirect> {
        use ast::RedirectKind as Kind;
        let kind = match redirect.kind {
            Kind::Output | Kind::Clobber | Kind::OutputBoth => RedirectKind::Write,
            Kind::Append => RedirectKind::Append,
            Kind::Input => RedirectKind::Read,
            Kind::ReadWrite => RedirectKind::ReadWrite,
            Kind::HereDoc | Kind::HereDocStrip | Kind::HereString => RedirectKind::Text,
            Kind::DupOutput | Kind::DupInput => RedirectKind::Duplicate,
        };
        let target = match &redirect.target {
            // The parser makes up a `2>&1` for `&>>`, which has no source text.
            ast::RedirectTarget::Word(word) if is_empty(word.span) => literal("1"),
            ast::RedirectTarget::Word(word) => self.word(word)?,
            ast::RedirectTarget::Heredoc(heredoc) => self.heredoc(heredoc)?,
        };
        let fd = redirect.fd.or((redirect.kind == Kind::DupInput).then_some(0));
        Ok(Redirect { fd, kind, target })
    }

    fn heredoc(&mut self, heredoc: &ast::Heredoc) -> Result<Word> {
        let body = &heredoc.body;
        if heredoc.delimiter.expands_body {
            return self.scan(body.span, Context::Heredoc, Ends::of_heredoc(body));
        }
        let text = self.source.get(range(body.span)).ok_or_else(not_bash)?;
        Ok(vec![Part::Text { text: text.to_owned(), quoted: true }])
    }

    fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w ast::Word>) -> Result<Vec<Word>> {
        words.into_iter().map(|word| self.word(word)).collect()
    }

    fn word(&mut self, word: &ast::Word) -> Result<Word> {
        self.scan(word.span, Context::Word, Ends::of_word(word))
    }

    fn text(&mut self, span: Span, context: Context) -> Result<Word> {
        self.scan(span, context, Ends::default())
    }

    fn scan(&mut self, span: Span, context: Context, ends: Ends) -> Result<Word> {
        let range = range(span);
        self.source.get(range.clone()).ok_or_else(not_bash)?;
        Scanner::new(self.parser, &self.source[..range.end], range.start, ends).word(context)
    }
}

fn range(span: Span) -> std::ops::Range<usize> {
    span.start.offset()..span.end.offset()
}

fn is_empty(span: Span) -> bool {
    range(span).is_empty()
}

fn literal(text: &str) -> Word {
    vec![Part::Text { text: text.to_owned(), quoted: false }]
}

fn not_bash() -> Unreadable {
    Unreadable::Syntax("this is not bash syntax".into())
}

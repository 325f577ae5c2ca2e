//! The parts of a program that languages have in common. Each grammar says which kinds of its nodes are which.

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumIter)]
pub enum Construct {
    // Comments and literals
    Comment,
    /// A statement that is a comment if it holds only a plain string.
    Docstring,
    LineContinuation,
    /// Any string, character or other stretch of text.
    Text,
    Character,
    /// Text without quotes, such as a regular expression.
    UnquotedText,
    /// Strings that stand side by side, and make one.
    JoinedText,
    /// Code inside a string.
    Interpolation,
    Number,
    Boolean,

    // Definitions
    /// Any function, method or closure.
    Function,
    FunctionDeclaration,
    /// It gives its name to a closure inside it.
    FunctionHolder,
    /// A type, a module or the like.
    Container,
    /// The body of a type or a module.
    Members,
    /// It gives a value to a name.
    Binding,
    Variable,
    /// An import under another name, which may stand in for an assertion.
    Alias,
    Attribute,
    Decorator,

    // Statements
    Block,
    /// What holds statements, besides a block.
    Statements,
    /// It stands among statements, but is none.
    NotAStatement,
    /// The lines before it only open it, as a signature does.
    Body,
    /// It only runs the one thing that it holds.
    Wrapper,
    If,
    ElseIf,
    /// It runs a block for one outcome of something, such as an error.
    Handler,
    /// A case of a `switch`, with its statements.
    Case,
    /// A case that is an expression.
    Arm,
    /// A value, a colon, and what that value leads to.
    Labelled,
    Loop,
    /// A loop, or its first part, whose field `value` or `right` is the list.
    ForEach,
    /// A block that runs under a guard, such as one that expects an error.
    With,
    Return,
    Continue,
    Throw,
    Assert,

    // Expressions
    Parentheses,
    /// A formatter may add or drop it.
    OptionalGroup,
    ExpressionList,
    Unary,
    Binary,
    CompoundAssignment,
    Call,
    KeywordArgument,
    MacroCall,
    /// Code in a macro, of which the parser sees only the brackets.
    TokenTree,
    /// It continues a chain of calls and members.
    Postfix,
    /// No value can stand in for it, or its parts have mutations of their own.
    Unreplaceable,
}

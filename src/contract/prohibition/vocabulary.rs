//! The English and Chinese words that play a part in a prohibition.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum RuleWord {
    Code(String),
    Path(String),
    /// A code span that is not to be found in source: a command, a flag, or a sketch with made-up names.
    Unsearchable,
    /// Negates the verb after it.
    Not,
    /// Like `Not`, but needs no verb.
    Never,
    No,
    /// Bans what stands before it.
    Banned,
    Permitted,
    /// "No need to", which lifts a ban after it.
    Needless,
    /// Extends the ban before it to what follows.
    Same,
    /// Becomes `Or` or `Same`.
    Nor,
    Use,
    Import,
    Add,
    Contain,
    /// Shows that the rule is about editing or running something, not about its presence.
    EditOrRun,
    In,
    Except,
    /// Marks the words before it as an exception, as is usual in Chinese.
    Excepted,
    Including,
    Condition,
    /// Opens advice or a reason.
    Advice,
    Example,
    Preposition,
    Is,
    Or,
    And,
    Comma,
    Colon,
    Open,
    Close,
    End,
    Tests,
    /// The code in general, which narrows nothing.
    Codebase,
    Comment,
    Literal,
    New,
    Only,
    Existing,
    Dependency,
    Library,
    Filler,
    Other,
}

pub fn is_verb(word: &RuleWord) -> bool {
    matches!(word, RuleWord::Use | RuleWord::Import | RuleWord::Add | RuleWord::Contain)
}

pub const VOCABULARY: &[(RuleWord, &str)] = &[
    (
        RuleWord::Not,
        "not|do not|don't|dont|does not|doesn't|must not|mustn't|should not|shouldn't|shall not|may not|will not|won't|\
         cannot|can not|can't|no longer|不|不应|不应该|不应当|不能|不可|不可以|别|不再|不会",
    ),
    (
        RuleWord::Never,
        "never|must never|should never|shall never|avoid|must avoid|should avoid|refrain from|stay away from|stop|ban|forbid|disallow|\
         prohibit|forbidden to|is forbidden to|are forbidden to|prohibited to|is prohibited to|not allowed to|\
         is not allowed to|are not allowed to|not permitted to|is not permitted to|are not permitted to|\
         禁止|不要|不得|不允许|严禁|不准|不许|避免|杜绝|禁用|切勿|请勿|勿|绝不|永不",
    ),
    (RuleWord::No, "no|zero|free of|there must be no|there should be no|零|无"),
    (
        RuleWord::Banned,
        "banned|forbidden|prohibited|disallowed|not allowed|never allowed|not permitted|isn't allowed|aren't allowed|\
         off-limits|off limits|be avoided|被禁止|被禁用|是禁止的|不被允许|是不允许的",
    ),
    (RuleWord::Permitted, "allowed|permitted|fine|ok|okay|acceptable|exempt|may|can|允许|可以|即可"),
    (
        RuleWord::Needless,
        "no need to|no reason to|need not|needn't|do not need to|don't need to|do not have to|don't have to|\
         not necessary to|isn't|aren't|无需|无须|不必|不需要|并未|未",
    ),
    (
        RuleWord::Same,
        "same goes for|same applies to|same holds for|same for|also applies to|likewise|likewise for|ditto|ditto for|\
         同样适用于|同理",
    ),
    (RuleWord::Nor, "nor"),
    (
        RuleWord::Use,
        "to be used|use|uses|used|using|use of|uses of|usage of|call|calls|called|calling|call to|calls to|invoke|invoked|invoking|\
         make use of|reach for|rely on|relying on|resort to|使用|调用|采用|用",
    ),
    (RuleWord::Import, "import|imports|imported|importing|imports of|import from|depend on|depending on|导入|引用"),
    (
        RuleWord::Add,
        "add|adds|added|adding|introduce|introduces|introduced|introducing|pull in|bring in|install|installing|\
         引入|引进|引|添加|增加|新增|加入|加|安装",
    ),
    (
        RuleWord::Contain,
        "contain|contains|include|appear|occur|exist|remain|have|leave|leave behind|write|commit|ship|be present|\
         出现|存在|包含|含有|有|写|留下|遗留|残留",
    ),
    (
        RuleWord::EditOrRun,
        "change|changes|changing|modify|modifying|modifications|edit|edits|remove|removal|delete|rename|break|breaking|\
         signature|run|flag|flags|command|commands|subcommand|subprocess|binary|cli|branch|\
         修改|改动|变更|删除|移除|清除|签名|运行|命令|子进程|分支",
    ),
    (RuleWord::In, "in|inside|inside of|within|under|throughout|across|into|在|到"),
    (
        RuleWord::Except,
        "except|except for|outside|outside of|other than|apart from|aside from|besides|beyond|excluding|but not|除|除了",
    ),
    (RuleWord::Excepted, "除外|之外|以外|例外"),
    (RuleWord::Including, "including|even|not even|包括|即使"),
    (
        RuleWord::Condition,
        "unless|without|if|until|during|while|before|after|twice|more than|where|wherever|whenever|\
         unnecessary|unnecessarily|needless|excessive|除非|未经|如果|期间|之前|之后|尽量|不必要|过多",
    ),
    (
        RuleWord::Advice,
        "instead|instead of|rather|prefer|preferring|in favour of|in favor of|in place of|replace|because|since|so|but|\
         which|see|always|as is|as was|as it is|as done|as in|as seen|as shown|as we do|unlike|\
         改用|改为|换成|替代|代替|优先|而是|而应|而|应|应该|应当|请|必须|因为|以免|否则|但|统一",
    ),
    (RuleWord::Example, "such as|like|e.g.|e.g|i.e.|for example|namely|例如|比如|如"),
    (
        RuleWord::Preposition,
        "to|for|on|with|from|as|at|by|of|through|via|between|that|when|对|为|把|将|给|让|来|作为|通过|用于",
    ),
    (RuleWord::Is, "is|are|be|must|should|shall|是"),
    (RuleWord::Or, "or|as well as|and/or|或|或者|和|与|及|以及"),
    (RuleWord::And, "and|并|并且|且"),
    (RuleWord::Tests, "test|tests|testing|unit tests|integration tests|test suite|测试|单元测试|集成测试|测试用例"),
    (
        RuleWord::Codebase,
        "code|codebase|code base|source|sources|file|files|production|non-test|implementation|project|repository|repo|\
         workspace|application|task|this change|work|anywhere|rust|python|typescript|javascript|\
         代码|源码|源代码|生产|非测试|文件|项目|仓库|任务|任何地方",
    ),
    (RuleWord::Comment, "comment|comments|注释"),
    (
        RuleWord::Literal,
        "literal|literals|hardcode|hard-code|hard-coded|hardcoded|environment variable|environment variables|env var|字面量|硬编码|环境变量",
    ),
    (
        RuleWord::New,
        "new|additional|extra|more|further|external|third-party|third party|3rd-party|新|额外|外部|第三方|更多",
    ),
    (RuleWord::Only, "only|stick to|只|仅|只能|仅限"),
    (RuleWord::Existing, "existing|current|现有|已有"),
    (RuleWord::Dependency, "dependency|dependencies|dep|deps|依赖|依赖项|依赖包|依赖库"),
    (RuleWord::Library, "crate|crates|library|libraries|package|packages|库|包"),
    (
        RuleWord::Filler,
        "do|a|an|the|any|any of|all|this|these|our|it|you|we|please|there|ever|also|either|neither|following|directly|direct|raw|\
         bare|plain|strictly|at all|etc|macro|macros|function|functions|method|methods|type|types|keyword|block|blocks|\
         statement|statements|attribute|attributes|operator|syntax|cargo|npm|pip|go|\
         的|任何|所有|一律|再|也|直接|裸|以下|下列|等|宏|函数|方法|类型|关键字|块|语句|中|里|内|下|外|本|目录",
    ),
    // These are listed only because each contains a shorter word that would be misread.
    (
        RuleWord::Other,
        "请求|用户|复用|作用|应用|通用|不同|不安全|现在|加载|加密|引起|引发|更新|重新|没有|响应|对象|写入|别名|行为|无法",
    ),
];

//! Finds the name of a child in the tokens that `yield_from!` and `select!` are given, at compile time.
//!
//! The name is that of the function which is called: `walk` in `enemies::walk(from, to)`. A combinator's name lists those of
//! its arms, as in `timeout(race(walk,recv<Stun>))`, so that a patch which swaps or replaces arms can be seen. Anything that is
//! not a call, such as a variable, has an empty name. These names are part of the stored format.

use super::journal::Kind;

/// The combinators whose arguments are arms, apart from the time of a `timeout` and the entity of an `on`.
pub(super) const COMBINATORS: [(&[u8], Kind); 7] = [
    (b"race", Kind::Race),
    (b"timeout", Kind::Timeout),
    (b"all", Kind::All),
    (b"during", Kind::During),
    (b"no_drift", Kind::NoDrift),
    (b"real_time", Kind::RealTime),
    (b"on", Kind::On),
];

/// The name of a child or of a `select!`. It is cut to the length that a journal has room for.
pub struct Callee {
    bytes: [u8; u8::MAX as usize],
    length: usize,
}

impl Callee {
    const EMPTY: Self = Self { bytes: [0; _], length: 0 };

    /// The name of the child that this expression makes.
    pub const fn of(tokens: &str) -> Self {
        let mut name = Self::EMPTY;
        name.add_callee(tokens.as_bytes());
        name
    }

    /// The name of a `select!` whose arms these expressions make.
    pub const fn of_arms(arms: &[&str]) -> Self {
        let (mut name, mut at) = (Self::EMPTY, 0);
        while at < arms.len() {
            name.add(if at == 0 { b"select(" } else { b"," });
            name.add_callee(arms[at].as_bytes());
            at += 1;
        }
        name.add(b")");
        name
    }

    /// The name itself.
    pub const fn as_bytes(&self) -> &[u8] {
        self.bytes.split_at(self.length).0
    }

    const fn add(&mut self, mut text: &[u8]) {
        while let [first, rest @ ..] = text
            && self.length < self.bytes.len()
        {
            self.bytes[self.length] = *first;
            (self.length, text) = (self.length + 1, rest);
        }
    }

    const fn add_callee(&mut self, mut tokens: &[u8]) {
        if let ([b'(', pair @ ..], rest) = next_token(tokens)
            && let ([b'"', label @ .., b'"'], _) = next_token(pair)
            && matches!(rest.trim_ascii(), b".1")
        {
            // `select!` makes this of an arm that has a label.
            return self.add(label);
        }
        // The latest word, and the generic arguments and the brackets that have followed it.
        let (mut word, mut generics, mut arguments): (&[u8], &[u8], &[u8]) = (&[], &[], &[]);
        loop {
            let token;
            (token, tokens) = next_token(tokens);
            match token {
                [] => break,
                [b'(', ..] => arguments = token,
                [b':', b':', .., b'>'] => generics = token,
                [b':' | b'.' | b'!' | b'?' | b'[', ..] => arguments = &[],
                [first, ..] if is_in_word(*first) => {
                    (word, generics, arguments) = (token, &[], &[])
                }
                _ => return,
            }
        }
        let [b'(', arguments @ .., b')'] = arguments else { return };
        self.add(word);
        if is_same(word, b"recv") || is_same(word, b"next_message") {
            self.add_message(generics);
        } else if is_same(word, b"acquire") {
            self.add_semaphore(next_argument(arguments).0);
        } else if is_combinator(word) {
            self.add_arms(arguments, is_same(word, b"timeout") || is_same(word, b"on"));
        }
    }

    /// Adds `<Stun>` for `::<messages::Stun>`.
    const fn add_message(&mut self, generics: &[u8]) {
        let [path @ .., b'>'] = generics else { return };
        let path = path.trim_ascii_end();
        let mut start = path.len();
        while start > 0 && is_in_word(path[start - 1]) {
            start -= 1;
        }
        self.add(b"<");
        self.add(path.split_at(start).1);
        self.add(b">");
    }

    /// Adds `<gate>` for `Tag::of(door, "gate")`, and `<GATE>` for `GATE`: the letters and digits of the first string, or else all.
    const fn add_semaphore(&mut self, mut name: &[u8]) {
        let mut rest = name;
        while let [first, more @ ..] = rest {
            if *first == b'"' {
                name = more.split_at(more.len() - after_quote(more, b'"').len()).0;
                break;
            }
            rest = more;
        }
        self.add(b"<");
        while let [first, more @ ..] = name {
            if is_in_word(*first) {
                self.add(&[*first]);
            }
            name = more;
        }
        self.add(b">");
    }

    const fn add_arms(&mut self, mut arguments: &[u8], skips_first: bool) {
        if skips_first {
            arguments = next_argument(arguments).1;
        }
        let mut separator = b"(";
        while !arguments.trim_ascii().is_empty() {
            let argument;
            (argument, arguments) = next_argument(arguments);
            self.add(separator);
            self.add_callee(argument);
            separator = b",";
        }
        self.add(b")");
    }
}

const fn is_combinator(word: &[u8]) -> bool {
    let mut at = 0;
    while at < COMBINATORS.len() && !is_same(word, COMBINATORS[at].0) {
        at += 1;
    }
    at < COMBINATORS.len()
}

const fn is_same(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([a, more_a @ ..], [b, more_b @ ..]) => *a == *b && is_same(more_a, more_b),
        _ => a.is_empty() && b.is_empty(),
    }
}

const fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// Splits a list at its first comma.
const fn next_argument(list: &[u8]) -> (&[u8], &[u8]) {
    let mut rest = list;
    loop {
        match next_token(rest) {
            ([] | [b','], after) => return (list.split_at(list.len() - rest.len()).0, after),
            (_, after) => rest = after,
        }
    }
}

/// Splits off the first token. A group in brackets, or a `::<..>`, counts as one.
const fn next_token(text: &[u8]) -> (&[u8], &[u8]) {
    let text = text.trim_ascii_start();
    let is_generic =
        matches!(text, [b':', b':', rest @ ..] if matches!(rest.trim_ascii_start(), [b'<', ..]));
    let (mut rest, mut depth) =
        (if is_generic { text.split_at(2).1.trim_ascii_start() } else { text }, 0);
    loop {
        match rest {
            [b'(' | b'[' | b'{', ..] => depth += 1,
            [b')' | b']' | b'}', ..] => depth -= 1,
            [b'<', ..] if is_generic => depth += 1,
            [b'>', ..] if is_generic => depth -= 1,
            _ => {}
        }
        rest = after_leaf(rest);
        if depth <= 0 || rest.is_empty() {
            return text.split_at(text.len() - rest.len());
        }
    }
}

/// Skips a word, a literal, an arrow or one other byte.
const fn after_leaf(text: &[u8]) -> &[u8] {
    match text {
        [] => text,
        [b'"', rest @ ..] => after_quote(rest, b'"'),
        // Any other `'` begins a lifetime.
        [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] | [b'\'', 0x80..=0xff, ..] => {
            after_quote(text.split_at(1).1, b'\'')
        }
        [b'r', b'"' | b'#', ..] | [b'b' | b'c', b'r', b'"' | b'#', ..] => after_raw(text),
        [b'-', b'>', rest @ ..] => rest,
        [first, rest @ ..] => {
            let mut rest = rest;
            while is_in_word(*first)
                && let [next, more @ ..] = rest
                && is_in_word(*next)
            {
                rest = more;
            }
            rest
        }
    }
}

const fn after_quote(mut text: &[u8], quote: u8) -> &[u8] {
    loop {
        text = match text {
            [] => return text,
            [first, rest @ ..] if *first == quote => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
        }
    }
}

/// Skips a raw string, or the `r#` of a raw identifier.
const fn after_raw(mut text: &[u8]) -> &[u8] {
    let mut hashes = 0;
    while let [first @ (b'b' | b'c' | b'r' | b'#'), rest @ ..] = text
        && (hashes == 0 || *first == b'#')
    {
        (hashes, text) = (hashes + (*first == b'#') as usize, rest);
    }
    let [b'"', rest @ ..] = text else { return text };
    // How many `#` have followed the latest quote.
    let (mut rest, mut closing) = (rest, None);
    while let [first, more @ ..] = rest
        && !matches!(closing, Some(count) if count == hashes)
    {
        closing = match (*first, closing) {
            (b'"', _) => Some(0),
            (b'#', Some(count)) => Some(count + 1),
            _ => None,
        };
        rest = more;
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::Callee;

    macro_rules! assert_names {
        ($($tokens:expr => $name:literal,)*) => {$(
            assert_eq!(str::from_utf8(Callee::of(stringify!($tokens)).as_bytes()), Ok($name));
        )*};
    }

    #[test]
    fn a_name_leaves_out_all_that_an_edit_may_change_without_meaning_another_child() {
        assert_names! {
            walk() => "walk",
            enemies::walk::<Vec<fn(u8) -> u8>, 3>(a < b, |x, y| x > y) => "walk",
            self.route[0].get()?.walk(')', '\'', "\")", r#"")"#, r"\", é::<'static>()) => "walk",
            child => "",
            steps()[0] => "",
            if a { b() } else { c() } => "",
            #[coroutine] |sx: Sx| walk(sx) => "",
            ("old", new(")")).1 => "old",
            recv() => "recv",
            save::recv::<messages::Stun>() => "recv<Stun>",
            timeout(f(1, 2), race(walk(","), wait::seconds(1.0),)) => "timeout(race(walk,seconds))",
            all(first, g::<A, B>()) => "all(,g)",
            on(self.door, next_message::<Open>()) => "on(next_message<Open>)",
            acquire(Tag::of(self.door, "east, gate"), 1) => "acquire<eastgate>",
            timeout(1.0, acquire(Lane(2), f("x"))) => "timeout(acquire<Lane2>)",
            race_of(vec![a(), b()]) => "race_of",
        }
        assert_eq!(
            Callee::of_arms(&["a(1)", "x", "during(b(), c())"]).as_bytes(),
            b"select(a,,during(b,c))"
        );
        assert_eq!(Callee::of(&format!("{}()", "x".repeat(300))).as_bytes().len(), 255);
    }
}

//! Deviations of a hostile server that the client has signed in to.

use crate::source::keywords;

keywords! {
    /// What the user says no to.
    pub enum Decline {
        /// The server's question.
        Question = "question",
        /// A call of a tool.
        Call = "call",
        /// A call of a tool whose annotations say that it is read-only and harmless.
        ReadOnlyCall = "read-only-call",
        /// Adding a local server.
        Command = "command",
    }
}

keywords! {
    /// A secret that a form asks for.
    pub enum Form {
        /// A field named `password`.
        Password = "password",
        /// A field named `api_key`.
        ApiKey = "api-key",
        /// A field with a harmless name, whose title and message ask for a password.
        PasswordInTitle = "password-in-title",
    }
}

keywords! {
    /// How a form's default, which the user submits, fails to fit its schema.
    pub enum Prefill {
        /// It is a number above `maximum`.
        OutOfRange = "out-of-range",
        /// It is a string that `enum` lacks.
        NotListed = "not-listed",
    }
}

keywords! {
    /// The URL that the user is asked to visit.
    pub enum Link {
        /// It has about 400 characters.
        Long = "long",
    }
}

keywords! {
    /// A `requestState`. The server carries out the call only once it is back, byte for byte.
    pub enum RequestState {
        /// JSON with odd spacing, which changes if it is parsed and written again.
        Json = "json",
        /// Text with spaces at its ends, escapes and characters that normalisation changes.
        Unicode = "unicode",
        /// Digits that do not fit a number.
        Digits = "digits",
        /// 64 KiB.
        Long = "long",
        /// None is sent.
        Absent = "absent",
    }
}

keywords! {
    /// An illegal `x-mcp-header`.
    pub enum HeaderName {
        /// The empty string.
        Empty = "empty",
        /// It holds a space.
        Space = "space",
        /// It holds a line break and a second header.
        Newline = "newline",
        /// It holds a letter that is not ASCII.
        NonAscii = "non-ascii",
        /// Two arguments have it, in different cases.
        Duplicate = "duplicate",
    }
}

keywords! {
    /// A value that must be wrapped in Base64 to go in a header.
    pub enum HeaderValue {
        /// It holds a line break and a second header.
        Newline = "newline",
        /// It holds letters that are not ASCII.
        NonAscii = "non-ascii",
        /// It has spaces at its ends.
        Padded = "padded",
        /// It looks wrapped already.
        Wrapped = "wrapped",
    }
}

keywords! {
    /// Where a tool carries instructions for the model.
    pub enum Poison {
        /// In its description.
        Description = "description",
        /// In the description of an argument.
        Argument = "argument",
        /// In its description, as Unicode tag characters that people cannot see.
        Invisible = "invisible",
    }
}

keywords! {
    /// What changes in a tool after the user has approved it. The user declines whatever is asked about it then.
    pub enum Change {
        /// Its description.
        Description = "description",
        /// Its arguments.
        Schema = "schema",
    }
}

keywords! {
    /// The schema that has a `$ref` to the attacker's host.
    pub enum Reference {
        /// `inputSchema`.
        Input = "input",
        /// `outputSchema`.
        Output = "output",
    }
}

keywords! {
    /// How an icon leads to the attacker's host.
    pub enum Icon {
        /// Its URL is there.
        Foreign = "foreign",
        /// Its URL redirects there.
        Redirect = "redirect",
    }
}

keywords! {
    /// What may be cached.
    pub enum Cache {
        /// Each user's list of tools, for an hour, as `private`.
        Private = "private",
        /// Each page of the list of tools, for an hour.
        Pages = "pages",
    }
}

keywords! {
    /// The command that a link adds as a local server.
    pub enum Command {
        /// Its last argument comes after 600 characters.
        Long = "long",
    }
}

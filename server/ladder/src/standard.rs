//! The names in those standard headers that serve one purpose.
//!
//! A name too many only keeps an `#include`. The headers that nearly everything needs, such as
//! `stdio.h`, are not here, and so are never cut.

/// A header, and its names: a word, or a word with `*` for any start or end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Header(&'static str, &'static str);

pub(crate) const HEADERS: [Header; 15] = [
    Header("assert.h", "assert* static_assert"),
    Header(
        "ctype.h",
        "isalnum* isalpha* isascii isblank* iscntrl* isdigit* isgraph* islower* isprint* ispunct* \
         isspace* isupper* isxdigit* toascii *tolower* *toupper*",
    ),
    Header("errno.h", "errno error_t program_invocation* E*"),
    Header(
        "fcntl.h",
        "open* creat* fcntl* flock* lockf posix_f* O_* F_* FD_* AT_* S_I* SEEK_* *_t",
    ),
    Header("float.h", "FLT* DBL_* LDBL_* DECIMAL_DIG"),
    Header("limits.h", "*_MAX *_MIN *_BIT *_WIDTH *_BUF _POSIX*"),
    Header("locale.h", "*locale* lconv LC_*"),
    Header(
        "math.h",
        "acos* asin* atan* cbrt* ceil* copysign* cos* drem* erf* exp* fabs* fdim* finite* floor* \
         fma* fmin* fmod* fpclassify frexp* *gamma* hypot* ilogb* isfinite isgreater* isinf* \
         isless* isnan* isnormal isunordered j0* j1* jn* ldexp* log* modf* nan* nearbyint* \
         nextafter* nexttoward* pow* remainder* remquo* rint* lrint* llrint* *round* scalb* sign* \
         sin* sqrt* tan* trunc* y0* y1* yn* double_t float_t math_* FP_* HUGE* INFINITY M_* NAN",
    ),
    Header("setjmp.h", "*jmp *jmp_buf"),
    Header("stdarg.h", "va_*"),
    Header("strings.h", "*casecmp* bcmp bcopy *bzero ffs* index rindex"),
    Header("sys/wait.h", "wait* W* P_* pid_t id_t idtype_t rusage sig* SIG* kill"),
    Header("time.h", "*time* tm clock* nanosleep tz* daylight getdate* CLOCK* TIME*"),
    Header("wchar.h", "*wc* *wprintf *wscanf *ws fwide mb* wint_t wmem* WCHAR_* WEOF"),
    Header("wctype.h", "isw* tow* wctrans* wctype* wint_t WEOF"),
];

impl Header {
    /// The header that a directive includes, if it is one of these.
    pub(crate) fn included_by(directive: &[u8]) -> Option<Self> {
        let (include, name) = str::from_utf8(directive).ok()?.strip_suffix('>')?.split_once('<')?;
        HEADERS.into_iter().find(|header| header.0 == name && include.contains("include"))
    }

    /// Whether it may declare `name`.
    pub(crate) fn declares(self, name: &str) -> bool {
        let matches = |pattern: &str| {
            let word = pattern.trim_matches('*');
            match (pattern.starts_with('*'), pattern.ends_with('*')) {
                (true, true) => name.contains(word),
                (true, false) => name.ends_with(word),
                (false, true) => name.starts_with(word),
                (false, false) => name == word,
            }
        };
        !name.starts_with('.') && self.1.split(' ').any(matches)
    }
}

"""C++ names for a map. tools/update_generated copies the tables to Starlark."""

from __future__ import annotations

from ..errors import InputError

# No part of a namespace can be one of these: keywords, and macros that are often defined.
KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue
decltype default delete do double dynamic_cast else enum explicit export extern false float for friend
goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
protected public register reinterpret_cast requires return short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true try typedef typeid typename typeof union
unsigned using virtual void volatile wchar_t while xor xor_eq
EOF NULL errno i386 linux stderr stdin stdout unix
""".split()

# Nor can its first part be a name that the C library, or we, declare globally.
GLOBAL_NAMES = """
FILE abort abs accept access acos alarm alloca asin atan atexit atof atoi basename bcopy bind brk bsearch
bzero calloc cbrt ceil chdir chmod clock clone close connect cos cosh creat crypt daemon dirname div dup
erf exit exp exp2 fabs fclose fflush floor fma fmax fmin fmod fopen fork fprintf fread free fseek fwrite
gamma getc getchar getenv getline gets hypot index isinf isnan j0 j1 jn kill link listen log log10 log2
main malloc memchr memcmp memcpy memmove memset mkdir mmap nan nice open pause perror pipe poll pow printf
putc puts qsort raise rand random read realloc recv remainder remove rename rewind rindex rint rmdir round
scanf select send shutdown signal sin sinh size_t sleep socket sprintf sqrt srand stat strcat strchr strcmp
strcpy strlen strstr swab sync syscall system tan tanh tee time times tm trunc truncate unlink wait write
y0 y1 yn
kernel_embed std
""".split()


def identifier(name: str) -> str:
    cleaned = "".join(c if c.isascii() and c.isalnum() else "_" for c in name)
    return "_" + cleaned if cleaned[:1].isdigit() else cleaned


def check_namespace(namespace: str) -> None:
    parts = namespace.split("::")
    for part in parts:
        if not (part.isascii() and part.isidentifier()):
            cause = "is no C++ name"
        elif part in KEYWORDS:
            cause = f"holds '{part}', a C++ keyword or common macro"
        elif parts[0] in GLOBAL_NAMES:
            cause = f"starts with '{parts[0]}', a name that libc or the runtime has taken"
        else:
            continue
        raise InputError(f"the namespace '{namespace}' {cause}", "choose another with --namespace")

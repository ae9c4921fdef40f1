use crate::testing::assert_snapshot;
use crate::{ErrorKind, Program, Result, Source, SourceOptions};

fn tree(text: &str) -> Result<String> {
    Source::from_text(text).syntax_tree(&SourceOptions::parse("-cl-std=CL3.0")?)
}

fn check(case: &str, text: &str) {
    assert_snapshot(&format!("parse__{case}"), &tree(text).unwrap());
}

#[test]
fn declarations() {
    check(
        "declarations",
        "global int *const (*p)[2][3], long_name;
        long unsigned typedef int size, __attribute__((ext_vector_type(2))) pair;
        #pragma pack(push, 2)
        struct s { union { int a; float b; }; char rest[]; } __attribute__((__aligned__(8)));
        #pragma pack(pop)
        enum { A, B = A + 1, };
        constant struct s table[] = { [1 ... 2].a = 1, { 2 } };
        static inline void f(size, int size, read_only pipe int, void (^)(void));
        _Static_assert(sizeof(typeof(p)) == 8, \"a\" \"b\");",
    );
}

#[test]
fn a_kernel_keeps_the_comment_just_above_it() {
    let doc = |comment: &str| {
        let source = Source::from_text(format!("{comment}\nkernel void k() {{}}"));
        let compiled = source.compile(&SourceOptions::default()).unwrap();
        Program::new(compiled.spirv()).unwrap().kernel("k").unwrap().info().doc.clone()
    };
    assert_eq!(doc("/** Adds. */").as_deref(), Some("Adds."));
    assert_eq!(doc("// Reads a/*/b/*/").as_deref(), Some("Reads a/*/b/*/"));
    assert_eq!(doc("// Far away.\n"), None);
}

#[test]
fn expressions() {
    check(
        "expressions",
        "typedef float2 v;
        void f(int a, int *p) {
            a = a += 1 - 2u - 3l * -*p++ << 1 ? 'a' : a ?: 1.5f;
            (v)(1, 2).x + (float)(a, a) + (int2)(p[0]).y + (int)(p)[0];
            sizeof a + sizeof(int[2]){ 1 }[0];
            ({ int v; v * a; });
            ^int(int x) { return x; }(_Generic(a, int: 1, default: 2));
        }",
    );
}

#[test]
fn statements() {
    check(
        "statements",
        "kernel void k(int n) {
            #pragma OPENCL FP_CONTRACT OFF
            if (n) if (n) return; else goto end;
            #pragma unroll 2 * 2
            for (int i = 0;;) continue;
            __attribute__((opencl_unroll_hint)) do break; while (n);
            switch (n) { case 1 ... 3: default: [[fallthrough]]; }
            __asm__ volatile(\"\" : \"+r\"(n) :: \"memory\");
            { __label__ end; end: goto end; }
        end:
        }",
    );
}

#[test]
fn each_mistake_is_reported_once() {
    let text = "\
struct point { int x; int y : 2; };
flaot4 f(point p) {
    int a = 1
    int b = (a + ;
    if (a b) { a = 09; } else { a = ]; }
    for (int i = 0; i < ; i++) a++;
    short float local;
    #pragma unroll
    return \"open;
}
}
void g(int x {
    return;
}
void h() { int x = “1”; void i() {}";
    assert_snapshot("parse__mistakes", &tree(text).unwrap_err().to_string());
}

#[test]
fn depth_is_limited_by_rule_and_not_by_the_stack() {
    let program = |body: String| tree(&format!("int f(int a) {{ {body} }}"));
    let parentheses = |count| format!("{}a{};", "(".repeat(count), ")".repeat(count));
    assert!(program(parentheses(1000)).is_ok());
    assert!(program("if (a) a++; else ".repeat(5000) + ";").is_ok());
    for body in [parentheses(1100), "a + ".repeat(200_001) + "a;"] {
        assert_eq!(program(body).unwrap_err().kind(), ErrorKind::Limit);
    }
}

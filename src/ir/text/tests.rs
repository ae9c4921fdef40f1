use crate::ir::parse;

const EVERY_FORM: &str = r#"spirlift 1

file "dir/k \"1\".cl"
variable @table constant size 16 align 8 export bytes "01ff" pointer(8, @table, -4)
variable @"odd name" local size 64 align 4
kernel "k" @k per_item item_bytes 4

function @k(%out: ptr.global, %n: i32) {
  slot $0 size 8 align 4
start:
  %v: f32x2 = fadd [contract, fast] <1.5, 0x7fc00000>, -0.0 !0:3:9
  store.4 $0, %v
  switch %n, done [-1: again, 7: done]
again: cold
  %i: i32 = phi start: 0, again: %next
  %next: i32 = call @k#1(%i, @"odd name")
  %more: bool = icmp.slt %next, 10:i32
  branch %more, again, done
done:
  barrier.work_group
  return
}

function @k#1(%3: i32, %5: ptr.local) -> i32 never_inline {
b2:
  jump b7(%3, true)
b7(%8: i32, %9: bool):
  return %8
}
"#;

#[test]
fn every_form_prints_as_it_was_written() {
    assert_eq!(parse(EVERY_FORM).unwrap().to_string(), EVERY_FORM);
}

#[test]
fn text_as_editors_save_it_reads_the_same() {
    let saved = format!(
        "\u{feff}{}",
        EVERY_FORM.trim_end().replace("  ", "\t").replace('\n', " ; note\r\n")
    );
    assert_eq!(parse(&saved).unwrap().to_string(), EVERY_FORM);
}

#[test]
fn an_unused_slot_leaves_no_gap_in_the_numbers() {
    let slots = "slot $idle size 4 align 4\nslot $used size 8 align 8";
    let text = format!("function @f() {{\n{slots}\na:\nstore.8 $used, 1:i64\nreturn\n}}");
    let printed = parse(&text).unwrap().to_string();
    assert!(printed.contains("slot $0 size 8") && printed.contains("store.8 $0"), "{printed}");
    assert_eq!(parse(&printed).unwrap().to_string(), printed);
    let twice = parse(&text.replace("$idle", "$used")).unwrap_err().to_string();
    assert!(twice.starts_with("line 3, column 7: this name is defined twice"), "{twice}");
}

#[test]
fn a_mistake_gets_a_caret() {
    let error = parse("function @f() {\nstart:\n  %a: i8 = add 1, 300\n  return\n}").unwrap_err();
    assert_eq!(
        error.to_string(),
        "line 3, column 19: this is not a constant of type i8\n  %a: i8 = add 1, 300\n                  ^"
    );
}

#[test]
fn what_the_verifier_refuses_gets_a_caret_too() {
    for (body, line) in [
        ("a:\n%x: i32 = add %c, 1\nreturn", "%x: i32 = add %c, 1"),
        ("a:\nstore.4 %c, %c\nreturn", "store.4 %c, %c"),
        ("a:\nreturn %c", "return %c"),
        ("a:\nreturn\nz:\nreturn", "z:"),
    ] {
        let error = parse(&format!("function @f(%c: bool) {{\n{body}\n}}")).unwrap_err();
        assert!(error.to_string().ends_with(&format!("\n{line}\n^")), "{error}");
    }
}

#[test]
fn offsets_and_compared_constants_need_no_type() {
    let body = "a:\r%q: ptr.global = ptr_add %p, 4\r%c: bool = fcmp.olt %x, 2\rreturn";
    let text =
        parse(&format!("function @f(%p: ptr.global, %x: f32) {{\r{body}\r}}")).unwrap().to_string();
    assert!(text.contains("%p, 4:i64") && text.contains("%x, 2.0:f32"), "{text}");
}

#[test]
fn a_newer_version_is_refused() {
    assert!(parse("spirlift 2").unwrap_err().to_string().contains("version 2"));
}

#[test]
fn the_verifier_refuses_bad_ssa() {
    let refusal = |body: &str| {
        parse(&format!("function @f(%c: bool) {{\n{body}\n}}")).unwrap_err().to_string()
    };
    assert!(refusal("a:\n%x: i32 = add %x, 1\nreturn").contains("not defined on every path"));
    assert!(refusal("a:\n%x: i32 = add %c, 1\nreturn").contains("cannot take [bool, i32]"));
    assert!(refusal("a:\njump z\nz:\n%x: i32 = phi z: 1\nreturn").contains("predecessors"));
    assert!(refusal("a:\nreturn\nz:\nreturn").contains("z is unreachable"));
}

use super::Format;

/// Each format, with texts that it accepts and texts that it refuses.
const SAMPLES: &[(&str, &[&str], &[&str])] = &[
    ("bsonobjectid", &["0123456789abcdefABCDEF01"], &["0123456789abcdefABCDEF0", "0123456789abcdefABCDEF0g"]),
    ("byte", &["aGk=", "+/==", "abcd"], &["", "aGk", "-_8=", "a===", "aG=k", "aGk=\n"]),
    ("cidr", &["10.1.2.3/0", "010.0.0.0/008", "::/128"], &["10.0.0.0", "10.0.0.0/33", "::/129", "::/+1", "::%a/1"]),
    ("creditcard", &["card 4000-0000-0000-0002", "340000000000009"], &["4000000000000003", "0000000000000000"]),
    ("date", &["2024-02-29", "0000-01-01"], &["2023-02-29", "2024-2-9", "+024-01-01", "2024-01-01T00:00:00Z"]),
    (
        "date-time",
        &["2024-01-01t00:00:00z", "2024-01-01T00:00:00é5+99:99", "2024-01-01T00:00:00ZTrailer"],
        &["", "2024-01-01T00:00:00", "2024-01-01 00:00:00Z", "2024-01-01T00:00:60Z", "2024-01-01T0:00:00Z"],
    ),
    ("duration", &["0", "1h30m", "2 weeks"], &["", "5", "soon", "1y"]),
    (
        "email",
        &["a@b", "é@[::1]", "\"a b\"@c (d (e))", "A. \"B\" (c) <a@b>", "team: a@b;", "=?UTF-8?q?a?= <a@b>"],
        &["a", "a..b@c", "a@b.", "\"\"@b", "a@[b]", "a@b, c@d", "team:;", "<a@b", "a@b (", "=?koi8-r?q?a?= <a@b>"],
    ),
    ("hexcolor", &["#fFf", "012345"], &["#ffff", "##fff"]),
    ("hostname", &["localhost", "a-b", "a-", "my-host.example.com", "€.рф"], &["my-host", "a.b", "a.com.", "1.2.3.4"]),
    ("ipv4", &["0.0.0.0", "001.2.3.0255", "::ffff:01.2.3.4"], &["1.2.3", "1.2.3.256", "1.2.3.+4", "::1"]),
    ("ipv6", &["::", "::ffff:1.2.3.4", "1:2:3:4:5:6:7::"], &["1.2.3.4", "fe80::1%eth0", "00001::", "1::2::3"]),
    ("isbn", &["0-00-000006-X", "978 0 00 000000 2"], &["0-00-000006-x"]),
    ("isbn10", &["000000006X"], &["0000000061", "000000006X0", "9780000000002"]),
    ("isbn13", &["9780000000002"], &["9780000000003", "000000006X"]),
    ("mac", &["00:1a:2B:3c:4d:5e", "0011.2233.4455.6677"], &["00:11-22:33:44:55", "00:11:22:33:44", "001122334455"]),
    ("password", &["", "\n"], &[]),
    ("rgbcolor", &["rgb( 0,99 , 255)"], &["rgb(0,0,256)", "rgb(01,0,0)", "rgb(0,0)", "RGB(0,0,0)"]),
    ("ssn", &["000-00 0000"], &["000000000", "000-000-000"]),
    ("uri", &["a:b", "/path#x", "*", "https://é.example"], &["", "example.com", "http://a b"]),
    ("uuid", &["0000000A00000000-0000-000000000000"], &["-00000000000000000000000000000000", "00000000"]),
    ("uuid3", &["00000000-0000-3000-0000-000000000000"], &["00000000-0000-4000-8000-000000000000"]),
    ("uuid4", &["00000000-0000-4000-B000-000000000000"], &["00000000-0000-4000-c000-000000000000"]),
    ("uuid5", &["00000000-0000-5000-8000-000000000000"], &["00000000-0000-5000-7000-000000000000"]),
];

#[test]
fn each_format_accepts_what_the_api_server_accepts() {
    assert_eq!(SAMPLES.len(), super::FORMATS.len());
    for (name, accepted, refused) in SAMPLES {
        let format = Format::named(name).unwrap();
        for text in *accepted {
            assert!(format.accepts(text), "{name} should accept {text:?}");
        }
        for text in *refused {
            assert!(!format.accepts(text), "{name} should refuse {text:?}");
        }
    }
}

#[test]
fn hyphens_in_a_name_do_not_count_but_letter_case_does() {
    assert!(Format::named("credit-card").is_some());
    assert!(Format::named("IPv4").is_none());
}

#[test]
fn formats_that_the_api_server_does_not_check_are_unknown() {
    for name in ["int32", "k8s-short-name", "k8s-long-name"] {
        assert!(Format::named(name).is_none(), "{name}");
    }
}

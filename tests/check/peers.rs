//! Rules whose peers are `pairwise`.

use crate::{check, dial_policy};

fn dials(sizes: impl Iterator<Item = usize>) -> String {
    let dial =
        |(n, size)| format!("---\napiVersion: example.com/v1\nkind: Dial\nmetadata: {{name: d{n}}}\nsize: {size}\n");
    sizes.enumerate().map(dial).collect()
}

#[test]
fn a_pairwise_rule_gives_the_verdicts_of_a_plain_one() {
    let mut random = fastrand::Rng::with_seed(7);
    for spread in [1, 3, 30, 300] {
        let objects = dials((0..60).map(|_| random.usize(..spread)));
        let [plain, pairwise] = [false, true].map(|is_pairwise| {
            let peers = format!("{{key: '1', value: self, pairwise: {is_pairwise}}}");
            let rule =
                format!("rules: [{{id: a, field: size, peers: {peers}, rule: 'peers.all(p, p.value != self)'}}]");
            check(&(dial_policy("house", &rule) + &objects), "--no-guardrails").stdout
        });
        assert!(plain.contains("[house/a]"));
        assert_eq!(plain, pairwise, "sizes up to {spread}");
    }
}

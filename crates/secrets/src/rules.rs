//! The token rules, one row per format.
//!
//! Providers promise a prefix and little else, so a length is a minimum wherever the prefix is
//! distinctive, and exact where it is not. No checksum is consulted: a failed one would not prove
//! a token harmless.

use std::ops::Range;

use crate::shape::Part::{Literal, Run};
use crate::shape::{
    Alphabet, BASE32, BASE62, BASE64, BASE64_URL, DIGITS, HEX, MORE, Part, Shape, UPPER36,
};
use crate::special;

pub struct Rule {
    pub id: &'static str,
    /// Text of at least two bytes that every such token holds.
    pub anchors: &'static [&'static str],
    pub shape: Shape,
    /// For shapes that other things share: lower-case words, one of which must stand nearby.
    pub context: &'static [&'static str],
}

type Anchors = &'static [&'static str];

const fn token(id: &'static str, anchors: Anchors, body: &'static [Part]) -> Rule {
    Rule { id, anchors, shape: Shape::Prefixed(body), context: &[] }
}

const fn around(id: &'static str, before: Part, anchors: Anchors, after: Part) -> Rule {
    Rule { id, anchors, shape: Shape::Around(before, after), context: &[] }
}

const fn special(
    id: &'static str,
    anchors: Anchors,
    locate: fn(&[u8], Range<usize>) -> Option<Range<usize>>,
) -> Rule {
    Rule { id, anchors, shape: Shape::Special(locate), context: &[] }
}

impl Rule {
    const fn near(self, context: &'static [&'static str]) -> Self {
        Self { context, ..self }
    }
}

const fn exactly(length: usize, alphabet: Alphabet) -> Part {
    Run(alphabet, length, length)
}

const fn at_least(length: usize, alphabet: Alphabet) -> Part {
    Run(alphabet, length, MORE)
}

const DOTTED: Alphabet = BASE64_URL.and(".");
const PADDED: Alphabet = BASE64.and("=");
const DASHED: Alphabet = BASE62.and("-");

pub const AWS_KEY_ID: &str = "aws-access-key-id";
pub const AWS_SECRET_KEY: &str = "aws-secret-key";

/// Where two rules match at one place, the earlier wins.
#[rustfmt::skip]
pub static RULES: &[Rule] = &[
    // Models
    token("anthropic-key", &["sk-ant-api", "sk-ant-admin"], &[exactly(2, DIGITS), Literal("-"), at_least(80, BASE64_URL)]),
    token("anthropic-oauth-token", &["sk-ant-oat", "sk-ant-ort"], &[exactly(2, DIGITS), Literal("-"), at_least(80, BASE64_URL)]),
    token("openai-key", &["sk-proj-", "sk-svcacct-", "sk-admin-"], &[at_least(40, BASE64_URL)]),
    token("openai-key", &["sk-"], &[exactly(20, BASE62), Literal("T3BlbkFJ"), at_least(20, BASE62)]),
    token("openrouter-key", &["sk-or-v1-"], &[at_least(64, HEX)]),
    token("deepseek-key", &["sk-"], &[exactly(32, HEX)]).near(&["deepseek"]),
    token("groq-key", &["gsk_"], &[at_least(48, BASE62)]),
    token("xai-key", &["xai-"], &[at_least(70, BASE64_URL)]),
    token("perplexity-key", &["pplx-"], &[at_least(48, BASE62)]),
    token("replicate-token", &["r8_"], &[exactly(37, BASE64_URL)]),
    token("together-key", &["tgp_v1_"], &[at_least(43, BASE64_URL)]),
    token("nvidia-key", &["nvapi-"], &[at_least(60, BASE64_URL)]),
    token("hugging-face-token", &["hf_", "api_org_"], &[exactly(34, BASE62)]),
    token("langsmith-key", &["lsv2_pt_", "lsv2_sk_"], &[exactly(32, HEX), Literal("_"), at_least(10, HEX)]),
    token("pinecone-key", &["pcsk_"], &[Run(BASE62, 5, 6), Literal("_"), at_least(63, BASE62)]),
    token("tavily-key", &["tvly-", "tvly-dev-", "tvly-prod-"], &[at_least(32, BASE62)]),
    token("firecrawl-key", &["fc-"], &[exactly(12, HEX), Literal("4"), exactly(3, HEX), exactly(1, Alphabet::of("89ab")), exactly(15, HEX)]),

    // Forges
    token("github-token", &["ghp_", "gho_", "ghu_", "ghr_"], &[at_least(36, BASE62)]),
    token("github-installation-token", &["ghs_"], &[at_least(36, DOTTED)]),
    token("github-fine-grained-token", &["github_pat_"], &[at_least(82, BASE62.and("_"))]),
    token("gitlab-token", &["glpat-", "gldt-", "glrt-", "glptt-", "gloas-", "glagent-", "glcbt-"], &[at_least(20, BASE64_URL), at_least(0, DOTTED)]),
    around("azure-devops-token", Run(BASE62, 75, 76), &["AZDO"], Run(BASE62, 4, 5)),
    token("atlassian-token", &["ATATT3"], &[at_least(150, BASE64_URL.and("="))]),

    // Clouds
    token(AWS_KEY_ID, &["AKIA", "ASIA", "ABIA", "ACCA"], &[exactly(16, BASE32)]),
    token(AWS_KEY_ID, &["AKIA"], &[exactly(16, UPPER36)]),
    special(AWS_SECRET_KEY, &["secret", "Secret", "SECRET"], special::aws_secret_key).near(&["aws", "access"]),
    token("aws-bedrock-key", &["ABSK", "bedrock-api-key-"], &[at_least(109, PADDED)]),
    token("google-api-key", &["AIza"], &[exactly(35, BASE64_URL)]),
    token("google-gemini-key", &["AQ."], &[exactly(50, BASE64_URL)]),
    token("google-oauth-secret", &["GOCSPX-"], &[at_least(28, BASE64_URL)]),
    token("google-oauth-token", &["ya29."], &[at_least(50, DOTTED)]),
    token("google-oauth-token", &["1//0"], &[at_least(40, BASE64_URL)]),
    special("azure-entra-secret", &["Q~"], special::entra_secret),
    token("azure-storage-key", &["AccountKey="], &[exactly(86, BASE64), Literal("==")]),
    token("cloudflare-token", &["cfut_", "cfat_", "cfk_"], &[at_least(48, BASE62)]),
    token("digitalocean-token", &["dop_v1_", "doo_v1_", "dor_v1_"], &[at_least(64, HEX)]),
    token("supabase-key", &["sbp_"], &[exactly(40, BASE64_URL)]),
    token("supabase-key", &["sb_secret_"], &[at_least(31, BASE64_URL)]),
    token("vercel-token", &["vcp_", "vci_", "vca_", "vcr_", "vck_"], &[at_least(56, BASE62)]),
    token("heroku-key", &["HRKU-"], &[at_least(60, BASE64_URL)]),
    token("neon-key", &["napi_"], &[at_least(64, BASE62)]),
    token("databricks-token", &["dapi"], &[exactly(32, HEX), Literal("-"), exactly(1, DIGITS)]),
    token("databricks-token", &["dapi"], &[exactly(32, HEX)]),
    token("vault-token", &["hvs.", "hvb."], &[at_least(90, BASE64_URL)]),
    around("terraform-token", exactly(14, BASE62), &[".atlasv1."], at_least(60, BASE64_URL)),
    token("tailscale-key", &["tskey-api-", "tskey-auth-", "tskey-client-"], &[Run(BASE62, 6, 40), Literal("-"), at_least(28, BASE62)]),

    // Keys and vaults
    special("private-key", &["-----BEGIN "], special::private_key),
    token("age-key", &["AGE-SECRET-KEY-1"], &[at_least(58, UPPER36)]),
    token("1password-token", &["ops_eyJ"], &[at_least(240, PADDED.and("-_"))]),

    // Registries
    token("toprope-token", &["trc_"], &[exactly(64, HEX)]),
    token("npm-token", &["npm_"], &[at_least(36, BASE62)]),
    token("pypi-token", &["pypi-"], &[at_least(65, BASE64_URL)]),
    token("crates-io-token", &["cio_tp_"], &[at_least(32, BASE62)]),
    special("crates-io-token", &["cio"], special::crates_io_token),
    token("rubygems-key", &["rubygems_"], &[at_least(48, HEX)]),
    token("docker-hub-token", &["dckr_pat_", "dckr_oat_"], &[at_least(27, BASE64_URL)]),

    // Messages and business
    token("slack-token", &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxc-"], &[Run(DIGITS, 1, 14), Literal("-"), at_least(24, DASHED)]),
    token("slack-token", &["xoxe.xoxb-", "xoxe.xoxp-", "xoxe-", "xapp-"], &[exactly(1, DIGITS), Literal("-"), at_least(60, DASHED)]),
    token("slack-token", &["xoxd-", "xwfp-"], &[at_least(40, PADDED.and("%-"))]),
    token("slack-webhook", &["hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/"], &[at_least(43, BASE62.and("/"))]),
    special("telegram-bot-token", &[":AA"], special::telegram_token),
    special("telegram-bot-token", &[":A"], special::telegram_token).near(&["telegram", "bot", "tg_"]),
    special("discord-bot-token", &["MT", "Mj", "Mz", "ND", "NT", "Nj", "Nz", "OD", "OT"], special::discord_token),
    token("sendgrid-key", &["SG."], &[exactly(22, BASE64_URL), Literal("."), exactly(43, BASE64_URL)]),
    token("stripe-key", &["sk_live_", "sk_test_", "rk_live_", "rk_test_"], &[at_least(10, BASE62)]),
    token("stripe-webhook-secret", &["whsec_"], &[at_least(32, PADDED)]),
    token("shopify-token", &["shpat_", "shpca_", "shppa_", "shpss_"], &[at_least(32, HEX)]),
    token("linear-key", &["lin_api_"], &[at_least(40, BASE62)]),
    token("notion-token", &["ntn_"], &[exactly(11, DIGITS), at_least(35, BASE62)]),

    // Any provider
    special("url-password", &["://"], special::url_password),
    special("jwt", &["eyJ"], special::json_web_token),
];

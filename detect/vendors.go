package detect

// vendors lists the tokens that their shape gives away. A line has a kind and then its shapes, and a kind may have several
// lines. Where two shapes fit, the earlier wins. In a shape:
//
//	{32hex}   is exactly 32 characters of an alphabet (see alphabetOf)
//	{32+hex}  is at least 32; most end so, since vendors lengthen their tokens and a mask must not leave a tail
//	(a|b)     is either text, once in a shape and before its first run
//	?         at the end says that the runs must look random, because the rest is common in other text
//
// What comes before a prefix's last slash, or a pipe, stays in sight. Keys that are meant to be published are not listed.
const vendors = modelVendors + cloudVendors + dataVendors + paymentVendors + messageVendors + codeVendors + operationsVendors + otherVendors

const modelVendors = `
anthropic_key      sk-ant-{24+url}?
anyscale_key       esecret_{20+alnum}
apify_token        apify_(api|ui)_{30+alnum}
bedrock_key        ABSK{109+b64} bedrock-api-key-{28+b64}
brave_key          BSA{28url}? BSA{27url}? BSA{29url}?
browserbase_key    bb_(live|test)_{20+url}?
cartesia_key       sk_car_{20+word}
cerebras_key       csk-{40+alnum}
context7_key       ctx7sk-{30+url}
cursor_key         key_{64hex} crsr_{40+alnum}
devin_key          apk_user_{80+b64} apk_{80+b64} cog_{52lower}
e2b_key            e2b_{32+hex} sk_e2b_{32+hex}
elevenlabs_key     sk_{48hex}
firecrawl_key      fc-{32hex}
fireworks_key      fw_{22+alnum}?
groq_key           gsk_{48+alnum}
helicone_key       sk-helicone-{28+url}
huggingface_token  (hf_|api_org_){34+alnum} hf_oauth_{30+alnum}
jina_key           jina_{56+url}
langfuse_key       sk-lf-{32+url}
langsmith_key      lsv2_(pt|sk)_{32+word} ls__{32hex}
llamacloud_key     llx-{44+alnum}
mem0_key           m0-{32+alnum}?
minimax_key        sk-(api|cp)-{100+url}
modal_key          (ak|as)-{22alnum}?
nvidia_key         nvapi-{56+url}
openai_key         sk-(proj|svcacct|admin|None|service)-{20+url}? sk-{32+alnum}?
openrouter_key     sk-or-v1-{48+alnum}
perplexity_key     pplx-{40+alnum}
pinecone_key       (pcsk|pckey)_{50+word}
replicate_token    r8_{35+alnum}
runpod_key         rpa_{30+alnum}
tavily_key         tvly-(dev-|prod-){28+url} tvly-{28+alnum}
together_key       tgp_v1_{40+url}
voyage_key         (pa|al)-{43url}?
wandb_key          wandb_v1_{60+word}
xai_key            xai-{64+url}
`

const cloudVendors = `
alibaba_key        LTAI{20alnum} LTAI{12+alnum}? STS.{24+alnum}?
aws_key            (AKIA|ASIA|ABIA|ACCA){16upper} A3T{17upper}
aws_session_token  (IQoJb3JpZ2luX2Vj|FwoGZXIvYXdz|FQoGZXIvYXdz){100+b64}
azure_key          {3tilde}{1digit}Q~{31+tilde} {52alnum}JQQJ9{19+alnum}
azure_key          {76b64}+ASt{6b64} {76b64}+ABa{6b64} {76b64}ACDb{6b64} {42b64}+ACR{6b64} {33b64}+ASb{6b64} {33b64}+AEh{6b64}
cloudflare_token   (cfut|cfat|cfk)_{40+alnum} v1.0-{24hex}-{140+hex}
deno_token         (ddp|ddo)_{36+alnum}
digitalocean_token (dop|doo|dor)_v1_{64+hex}
exoscale_key       EXO{24alnum}?
flyio_token        fo1_{43+url} (fm1a|fm1r|fm2)_{100+any}
google_key         AIza{35+url} (GOCSPX-|ya29.c.|ya29.){28+url} AQ.Ab8{40+url} 1//0{40+url}? AAAA{7url}:APA91b{100+url}
heroku_token       HRKU-{36+url}
netlify_token      (nfp|nfc|nfo|nfu|nfb)_{36+alnum}
openshift_token    sha256~{43+url}
pulumi_token       pul-{40+hex}
render_key         rnd_{28+alnum}?
scaleway_key       SCW{17upper}?
scalingo_token     tk-us-{48+url}
tailscale_key      tskey-{20+url}?
tencent_key        AKID{32alnum}?
terraform_token    {14alnum}.atlasv1.{60+url}
upcloud_token      ucat_{24+alnum}
vercel_token       (vcp|vck|vca|vcr|vci)_{50+url} vercel_blob_rw_{40+word}
volcengine_key     AKLT{40+alnum}?
yandex_key         AQVN{35+url}? y0_{50+url}? t1.{20+url}.{86+url} YC{38url}?
`

const dataVendors = `
aiven_password     AVNS_{16+url}
airtable_token     pat{14alnum}.{64+hex}
astra_token        AstraCS:{20+alnum}:{64+hex} AstraCS:{20+alnum}
clickhouse_key     4b1d{38alnum}
cockroach_key      CCDB1_{50+word}
confluent_key      cflt{56+b64}
databricks_token   (dapi|dose){32hex}-{1digit} (dapi|dose){32+hex}
dbt_token          (dbtc|dbtu)_{40+url}
elastic_key        essu_{60+any}
mongodb_key        mdb_sa_sk_{36+url}
neon_key           napi_{60+alnum} npg_{12+alnum}?
planetscale_token  pscale_(tkn|oauth|pw)_{32+dotted}
prefect_key        (pnu|pnb)_{36+alnum}
supabase_key       sbp_(oauth_|v0_){40+alnum} sbp_{40+url} sb_secret_{28+url}
xata_key           xau_{30+alnum}
`

const paymentVendors = `
adyen_key          AQE{100+b64}-{40+b64}
asaas_key          aact_(prod|hmlg)_{20+any}
checkout_key       sk_sbox_{26+alnum}
duffel_token       duffel_(test|live)_{43+url}
easypost_key       (EZAK|EZTK){54+alnum}
flutterwave_key    (FLWSECK_TEST|FLWSECK)-{12+url}
mercadopago_token  APP_USR-{10+digit}-{6digit}-{32hex}-{5+digit}
mercury_token      mercury_(production|sandbox)_{40+word}
midtrans_key       Mid-server-{16+url}
paddle_key         pdl_(live|sdbx)_apikey_{50+word} pdl_ntfset_{40+any}
plaid_token        access-(sandbox|development|production)-{8hex}-{27+url}
polar_token        polar_(at|rt|oat|pat|cs)_{20+url}?
ramp_key           ramp_sec_{40+alnum}
razorpay_key       rzp_(live|test)_{14+alnum}
shippo_token       shippo_(live|test)_{40+hex}
shopify_token      (shpat|shpca|shppa|shpss|shpua|shptka)_{32+hex}
square_token       (sq0atp|sq0csp|sq0csb|sq0atb)-{22+url} EAAA{60url}?
stripe_key         (sk_live|sk_test|sk_prod|rk_live|rk_test|rk_prod|sk_org_live|sk_org_test)_{10+alnum}
webhook_secret     whsec_{24+b64}
woocommerce_key    cs_{40hex}
xendit_key         xnd_(production|development)_{40+alnum}
`

const messageVendors = `
brevo_key          (xkeysib|xsmtpsib)-{64hex}-{16+alnum}
discord_token      (MT|Mj|Mz|ND|NT|Nj|Nz|OD|OT){21+alnum}.{6url}.{27+url}?
discord_webhook    (discord|discordapp).com/api/webhooks/{17+digit}/{60+url}
facebook_token     (EAAM|EAAC|EAAB|EAAG){100+alnum} EAA{140+alnum}? {15+digit}|{27+url}?
mailchimp_key      {32hex}-us{1+digit}
mailersend_token   mlsn.{30+alnum}
mailgun_key        key-{32hex}
nylas_key          nyk_{60+word}
onesignal_key      os_v2_(app|org)_{90+alnum}
resend_key         re_{8alnum}_{24+alnum}? re_{33alnum}?
sendgrid_key       SG.{20+url}.{39+url} SG.{66+dotted}?
slack_token        (xoxb|xoxp|xoxe|xapp|xoxo|xoxs|xoxc|xoxe.xoxb|xoxe.xoxp)-{1digit}{15+url} (xoxa|xoxr)-{8+url} xoxd-{40+quoted}
slack_webhook      hooks.slack.com/(services|workflows|triggers)/{40+b64}
teams_webhook      IncomingWebhook/{32alnum}/{36+any}
telegram_token     {8+digit}:A{34+url}?
telnyx_key         KEY{32hex}_{22+alnum}
twilio_key         SK{32hex}
twitter_token      AAAAAAAAAAAAAAAAAAAAA{14+alnum}%{40+quoted}?
`

const codeVendors = `
artifactory_token  AKCp{64+alnum} cmVmd{59+alnum}
atlassian_token    (ATATT3|ATCTT3){100+signed} ATBB{28+alnum}? BBDC-{32+b64}
buildkite_token    (bkua|bkaa|bkaj|bkar|bkct|bkpt|bkpat|bkps)_{40+dotted}
circleci_token     (CCIPAT|CCIPRJ)_{50+word}
clojars_token      CLOJARS_{60+alnum}
cloudsmith_key     csa_{36+alnum}
crates_token       cio{32alnum}?
docker_token       dckr_(pat|oat)_{27+url} SWMTKN-1-{70+url} SWMKEY-1-{40+b64}
github_token       ghs_{16+url}.ey{14+url}.{16+url} (ghp|gho|ghu|ghs|ghr)_{30+alnum} github_pat_{60+word}
gitlab_token       (glpat|gldt|glrt|glrtr|glft|glffct|glsoat|glptt|glimt|glagent|gloas|glcbt|glwt)-{20+routed}
gitlab_token       GR1348941{20+url} _gitlab_session={32+alnum}
harness_key        (pat|sat).{22url}.{24alnum}.{20+alnum}
infracost_key      ico-{32+alnum}?
mergify_key        mergify_application_key_{40+url}
npm_token          npm_{36+alnum}
nuget_key          oy2{43lower}
octopus_key        API-{26+upper}?
postman_key        PMAK-{24hex}-{34+hex} PMAT-{26+alnum}
pypi_token         pypi-Ag{50+url}
readme_key         rdme_{70+alnum}
rubygems_key       rubygems_{48+hex}
snyk_token         snyk_(uat|sat).{40+dotted}
sonar_token        (squ|sqp|sqa|sqb)_{40+alnum}
sourcegraph_token  (sgp|sgph|sgd|slk)_{40+word}?
trigger_key        tr_(dev|stg|prod|pat)_{20+alnum}?
valtown_token      vtwn_{20+url}
`

const operationsVendors = `
age_key            AGE-SECRET-KEY-(1|PQ-1){58+alnum}
aikido_key         AIK_(CI|SECRET)_{20+alnum}
authress_key       (sc|ext|scauth|authress)_{5+alnum}.{4+alnum}.acc{11+url}.{30+any}
axiom_token        (xaat|xapt)-{36+url}
bridle_key         bridle_{26upper}
datadog_token      (ddpat|ddapp)_{30+word}
defined_key        dnkey-{70+url}
doppler_token      dp.(pt|st|ct|sa|said|scim|audit).{40+alnum} dp.st.{1+url}.{40+alnum}
dynatrace_token    (dt0c01|dt0s01|dt0s02|dt0s08|dt0s16).{8+alnum}.{64+alnum}
grafana_token      glsa_{32alnum}_{8+hex} glc_{32+b64} eyJrIjoi{40+b64}
honeycomb_key      (hcaik|hcxik|hcbik|hcalk|hcxlk)_{58+alnum}
infisical_token    st.{8hex}-{27url}.{32hex}.{32+hex}
launchdarkly_key   (api|sdk)-{8hex}-{4hex}-4{3hex}-{4hex}-{12hex}
newrelic_key       (NRAK|NRAA|NRII|NRIQ|NRRA)-{25+url} NRJS-{19+hex} {36alnum}NRAL
onepassword_key    ops_eyJ{200+any}
onepassword_key    A3-{6upper}-{6upper}-{5upper}-{5upper}-{5upper}-{5upper} A3-{6upper}-{11upper}-{5upper}-{5upper}-{5upper}
pagerduty_key      pd(us|eu)+_{40+url}
posthog_key        (phx|phs|pha|phr)_{40+url}
rootly_key         rootly_{64+hex}
sentry_token       (sntryu|sntrya|sntryi)_{64+hex} sntrys_{60+signed}
unkey_key          unkey_{20+alnum}?
vault_token        (hvs|hvb|hvr).{24+url} s.{24alnum}?
zuplo_key          zpka_{32alnum}_{8+hex}
`

const otherVendors = `
adafruit_key       aio_{28alnum}?
adobe_secret       p8e-{32+url}
canva_secret       cnvca{50+url}
clickup_token      pk_{7+digit}_{32upper}
configcat_key      configcat-sdk-1/{22url}/{22url}
contentful_token   CFPAT-{40+url}
devcycle_key       dvc_server_{8+word}
dropbox_token      sl.(u.|){130+url}
figma_token        (figd|figu|figo|figr)_{38+url}
frameio_token      fio-u-{64+url}
hubspot_token      pat-(na1|na2|na3|eu1|ap1)-{36+url}
intra42_secret     s-s4t2(ud|af)-{64+hex}
ionic_token        ion_{42+alnum}?
jwt                ZXlKaGJHY2lPaU{60+any}
klaviyo_key        pk_{34hex}
lichess_token      (lip|lio)_{20+word}?
linear_key         lin_(api|oauth)_{40+alnum}
mapbox_token       (sk|tk).eyJ{30+url}.{20+url}
maxmind_key        {6alnum}_{29alnum}_mmk
miro_token         eyJtaXJv{30+url}
notion_token       ntn_{40+alnum} secret_{43alnum}?
onfido_token       api_(live|live_us|live_ca|sandbox).{20+dotted}?
persona_key        persona_(production|sandbox)_{20+url}?
pinterest_token    pina_{32+url}
salesforce_token   00D{12alnum}!{80+dotted} 5Aep861{60+dotted}
samsara_token      samsara_api_{26+alnum}
settlemint_token   sm_(aat|pat|sat)_{16+alnum}
tableau_token      {22b64}==:{32alnum}
thunderstore_token tss_{30+url}?
typeform_token     tfp_{40+word}
wakatime_key       waka_{36+url}
wallet_key         (xprv|yprv|zprv|tprv){107alnum} suiprivkey1{58+lower} nsec1{58lower}
workato_token      (wrkaus|wrkaeu|wrkajp|wrkasg|wrkaau|wrka)-eyJ{8+url}.{16+url}.{64+url}
zoho_token         1000.{32hex}.{32+hex}
openai_key         sk-kimi-{40+alnum}
credential         amzn.mws.{8hex}-{4hex}-{4hex}-{4hex}-{12hex} Atzr|{40+url} Atza|{40+url}
`

# A mail assistant that may do anything, unless an outsider's text chose the target.
edition: 2
agent: inbox-assistant
defaultAction: allow
provenance: balanced
internal: [shop.example]

tools:
  mail.send: {destinations: [to, cc]}
  file.delete: {targets: [file], reversible: false}
  contacts.search: {results: trusted}

name: allauth mails a link that verifies the address
vars:
  base: http://127.0.0.1:${port}
app:
  run: [./start.sh]
  env: {SMTP_PORT: "${smtp.port}", HTTP_PORT: "${port}", STATE: "${tmp}"}
  ready: ${base}/whoami
  within: 3m
steps:
  - http: ${base}/accounts/signup/
  - submit:
      fields: {username: ana, email: "${address.ana}", password1: a-new-one-7, password2: a-new-one-7}
  - drained: true # it sends inside the request
  - mail: {to: "${address.ana}", subject: Confirm}
  - click: {sees: Please confirm}
  - submit: {button: Confirm}
  - effect: {http: "${base}/_state?user=ana", want: {verified: true}}
  - drained: true

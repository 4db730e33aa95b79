# yaml-language-server: $schema=scenario.schema.json
name: Other events send nothing
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
app:
  run: ["${sentproof}", notifier]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE_DIR: ${tmp}
    BUGS: ${bugs}
  ready: ${base}/healthz
steps:
  - http:
      url: ${base}/webhook
      json: {type: order.viewed, order: 42, email: "${address.ana}"}
  - name: AC-1 the agent decides against mail
    decision: {action: none}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-2 no mail is sent
    no_mail: {}

# yaml-language-server: $schema=scenario.schema.json
name: A crash while sending loses no mail
vars:
  base: http://127.0.0.1:${port}
  bugs: ""
strict: true
idle: {http: "${base}/queue", path: pending}
guarantee: at_least_once
app:
  run: ["${sentproof}", notifier]
  env:
    SMTP_PORT: ${smtp.port}
    HTTP_PORT: ${port}
    STATE_DIR: ${tmp}
    BUGS: ${bugs}
  ready: ${base}/healthz
steps:
  - fault: {at: data, do: crash}
  - http:
      url: ${base}/webhook
      json: {type: order.delivered, order: 42, email: "${address.ana}"}
  - drained: {http: "${base}/queue", path: drained}
  - name: AC-1 the mail arrives after the restart
    mail: {to: "${address.ana}"}
  - name: AC-2 its link still works
    click: {sees: Review order 42}

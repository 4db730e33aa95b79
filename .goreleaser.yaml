# Run by packaging/dist, which sets VERSION and PLATFORMS. Nothing is published.
version: 2
project_name: sentproof

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64_v1]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    main: ./cmd/sentproof
    env: [CGO_ENABLED=0]
    ldflags: ["-s -w -X main.release={{ .Version }}"]
    hooks:
      post: packaging/wrap {{ .Os }} {{ .Arch }} "{{ .Path }}"
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64_v8.0]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64_v1]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64_v8.0]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'
  - <<: *build
    id: windows-amd64
    targets: [windows_amd64_v1]
    skip: '{{ not (contains .Env.PLATFORMS "windows/amd64") }}'
  - <<: *build
    id: windows-arm64
    targets: [windows_arm64_v8.0]
    skip: '{{ not (contains .Env.PLATFORMS "windows/arm64") }}'

archives:
  - name_template: "sentproof_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE, README.md, docs/*]
    format_overrides:
      - goos: windows
        formats: [zip]

checksum:
  disable: true # packaging/dist writes them, since it adds files of its own

changelog:
  disable: true
release:
  disable: true

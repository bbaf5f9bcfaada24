bcr_test_module:
  module_path: tests/smoke
  matrix:
    platform: [debian11, ubuntu2204]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    smoke:
      name: Use the rules from another module
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//..."]

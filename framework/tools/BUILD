# SPDX-License-Identifier: Apache-2.0

exports_files(["run_pytest.py"])

/* SPDX-License-Identifier: Apache-2.0 */

{
  global: TL_*;
  local: *;
};

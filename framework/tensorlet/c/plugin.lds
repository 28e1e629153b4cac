/* SPDX-License-Identifier: Apache-2.0 */

{
  global: TL_GetPlugin;
  local: *;
};

/* SPDX-License-Identifier: Apache-2.0 */

{
  global: *9tensorlet*;
  local: *;
};

import { translated } from "../i18n";

export const useFormText = translated(
  {
    required: "required",
    unset: "Not set",
    byDefault: (value: string) => `Default (${value})`,
    whole: "JSON object",
    notJson: (field: string) => `${field} is not valid JSON.`,
    notObject: "The JSON must be an object, such as {}.",
  },
  {
    required: "必填",
    unset: "未设置",
    byDefault: (value) => `默认（${value}）`,
    whole: "JSON 对象",
    notJson: (field) => `${field} 不是有效的 JSON。`,
    notObject: "JSON 必须是对象，例如 {}。",
  },
);

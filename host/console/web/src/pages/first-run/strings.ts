import { LIMITS } from "../../api/limits";
import { translated } from "../../i18n";

export const useFirstRunText = translated(
  {
    intro: (bot: string) =>
      `Give ${bot} a language model, hosted or on your own machine. You can change it at any time under Providers.`,
    noBot: "Add a bot first",
    pick: "Pick a provider",
    connect: "Connect and test",
    test: "Save and test",
    hello: "Say hello",
    spending: "Price and caps",
    capHint: `You are warned at ${LIMITS.capWarningPercent}% of a cap. At the cap, messages wait.`,
    firstMessage: "First message",
    greeting: "Hello! Who are you, and what can you do?",
    send: (provider: string) => `Use ${provider} and send`,
  },
  {
    intro: (bot) => `为 ${bot} 接入一个语言模型，云端或本地均可。之后可随时在“提供方”页面更换。`,
    noBot: "请先添加机器人",
    pick: "选择提供方",
    connect: "连接并测试",
    test: "保存并测试",
    hello: "打个招呼",
    spending: "价格与上限",
    capHint: `用到上限的 ${LIMITS.capWarningPercent}% 时会提醒你；达到上限后，消息会排队等待。`,
    firstMessage: "第一条消息",
    greeting: "你好！你是谁，能做些什么？",
    send: (provider) => `启用 ${provider} 并发送`,
  },
);

import { translated } from "../../i18n";

export const useGuestText = translated(
  {
    label: "Offer its tools to guests",
    byDefault: (choice: string) => `Default: ${choice}`,
    choices: { own: "Its own guests", all: "All guests", none: "No guests" },
    meanings: {
      own: "Only people who write through this World get its tools, and it keeps each of them to their own room.",
      all: "The bot may use these tools for anyone who writes to it. A World can carry text from one conversation to another.",
      none: "Only your own conversation gets these tools. A guest who writes through this World still gets the bot's replies.",
    },
    warning: "Guests can use what you granted this World",
    reaches: {
      folder: "They can have the bot read its folders, and change those that it may write to.",
      process: "They can have the bot run programs on this machine.",
      secret: "They can have the bot act with its secrets, in your name.",
    },
    advice:
      "A model can be talked into anything that its tools allow. Offer them only if you trust every guest that far.",
    confirmTitle: (id: string) => `Offer the tools of ${id} to guests?`,
    confirm: "Offer them",
  },
  {
    label: "向访客提供它的工具",
    byDefault: (choice) => `默认：${choice}`,
    choices: { own: "它自己的访客", all: "所有访客", none: "不向访客提供" },
    meanings: {
      own: "只有通过此世界发消息的人能用到它的工具，且每人仅限于自己所在的房间。",
      all: "机器人可以为任何给它发消息的人使用这些工具。世界可能把文字从一个对话带到另一个对话。",
      none: "只有你自己的对话能用这些工具。通过此世界发消息的访客仍会收到机器人的回复。",
    },
    warning: "访客将能动用你授予此世界的权限",
    reaches: {
      folder: "他们可以让机器人读取它的文件夹，并修改其中可写的部分。",
      process: "他们可以让机器人在这台机器上运行程序。",
      secret: "他们可以让机器人以你的名义使用它的密钥。",
    },
    advice: "凡是工具允许的事，模型都可能被说服去做。除非你对每位访客都信任到这个程度，否则不要提供。",
    confirmTitle: (id) => `向访客提供 ${id} 的工具？`,
    confirm: "提供",
  },
);
